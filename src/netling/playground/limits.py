"""How large things may get. The page shows these, and docs/playground.md lists them."""

LAYERS, UNITS = 6, 32  # hidden layers, and units in each
FEATURES = 128
CLASSES = 30
COLUMNS = 1000
ROWS = 10_000  # of a longer table, a sample is used
ADDED_POINTS = 200  # they travel in the page's address
EPOCHS = 1_000_000
FORMULA = 120  # characters
ADDRESS = 8000  # characters; static hosts refuse longer ones
TEST_SHARES = 20  # in one lesson, which keeps a copy of the rows for each
UNDOS = 200
WEIGHT = 1000.0  # the largest that can be set by hand

UPLOAD_BYTES = 20 * 2**20
UPLOADS = 4  # kept at a time
COMMAND_BYTES = 2**16
# Each page holds a connection open, and browsers allow six to one server: two must stay free for commands.
PAGES = 4
