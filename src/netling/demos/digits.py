"""Character recognition. The test images play no part in training or in stopping."""

from dataclasses import replace

import numpy as np

from netling.core.optimizers import Adam, Decay
from netling.demos import images
from netling.demos.images import Images
from netling.demos.options import Options
from netling.demos.recipe import Attempt, Recipe
from netling.demos.report import Pictures, Report, listed
from netling.demos.telling import method
from netling.network import Run

RECIPE = Recipe(
    (16, 16),
    Adam(0.003),
    30,
    "relu",
    "softmax",
    "cross_entropy",
    batch_size=256,
    weight_decay=0.1,
    schedule=Decay(warmup=0.05),
)
LEAST_UPDATES = 3000  # a small set needs more epochs for as much learning


def run(options: Options) -> Report:
    found = images.bundled() if options.data is None else images.from_folder(options.data)
    (X, labels), (test, truth) = found.training, found.test
    data = X, np.eye(len(found.classes), dtype=np.float32)[labels]
    batches = -(-len(X) // (RECIPE.batch_size or len(X)))
    recipe = replace(RECIPE, epochs=max(RECIPE.epochs, LEAST_UPDATES // batches)).changed_by(options)
    recipe = recipe.without_auto("it aims to get every training case right")
    history = recipe.train(recipe.network(data, options.seed), data, reduction="mean", progress=True)
    net = history.network
    outputs = net.predict(test)
    guess = outputs.argmax(axis=1)
    tested = Attempt(recipe, history, options.seed, outputs, np.flatnonzero(guess != truth).tolist(), net.error(*data))
    accuracy, learned = tested.correct / len(test), float(np.mean(net.predict(X).argmax(axis=1) == labels))
    report = Report(
        net, tested.facts() | {"accuracy": accuracy, "training_accuracy": learned, "training_cases": len(X)}
    )
    report.tell(
        f"What does an image show? From {found.source} come {len(X):,} images of {found.shape[0]} × {found.shape[1]}",
        f"pixels to learn from, and {len(test):,} others for one test at the end.",
        method(tested),
    )
    report.tell(
        f"After {history.epochs:,} epochs it gets {tested.score} test images right: {accuracy:.1%}.",
        f"On the training images it gets {learned:.1%}.",
        history.advice,
    )
    pairs, counts = np.unique(np.column_stack([truth, guess])[tested.wrong], axis=0, return_counts=True)
    commonest = [(*(found.classes[k] for k in pairs[at]), counts[at]) for at in np.argsort(-counts, kind="stable")[:3]]
    if commonest:
        report.tell(f"Its commonest mistakes: {listed([f'{a} read as {b} ({n:,})' for a, b, n in commonest])}.")
    report.pictures = lambda: _pictures(history, found)
    return report


def _pictures(history: Run, found: Images) -> Pictures:
    from netling import plots

    net = history.network
    yield "-tiles.png", plots.tiles(net, found.shape)
    yield "-weights.png", plots.weights(net, outputs=found.classes, image=found.shape)
    yield "-confusion.png", plots.confusion(net, *found.test, classes=found.classes)
    yield "-mistakes.png", plots.mistakes(net, *found.test, image=found.shape, classes=found.classes)
    yield "-error.png", plots.errors(history)
