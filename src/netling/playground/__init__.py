"""`netling play`: Python trains a net, and a page in the browser draws it.

`data` has the cases. `lesson` has the record of what a user chose and changed, and the run that follows from it.
`page` carries out the browser's commands and says what to draw. `hosts` puts a page behind a server, or into a folder
of static files, from which the browser runs it itself. There it has only NumPy, so all else is imported on first use.
"""

from netling.playground.data import Data
from netling.playground.data.preparing import prepare

__all__ = ["Data", "prepare"]
