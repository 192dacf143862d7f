"""The best model whose C header fits a given flash: one small net, taught by the default model.

lessons     made-up rows like the real ones, which the teacher answers
features    many candidates, and the order in which to give them up
rounding    weights of 8 or 16 bits
students    nets as large as the budget allows, and their training
choosing    short trials of features, activations and shapes
budgeting   the whole fit, and the measure of what the budget cost
"""
