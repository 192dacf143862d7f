"""From labelled rows to a trained model: `fitting` leads them through `targets`, `training_set` and `ensembles`."""
