"""`netling play`: Python trains a net, and a page in the browser draws it.

A page's `settings` choose its `data`, the `lesson` that trains on them and the `plane` they are seen in. `scene`
describes these to the browser, `page` carries out its commands, and `serving` puts it on loopback.
"""

from netling.playground.data import Data, prepare

__all__ = ["Data", "prepare"]
