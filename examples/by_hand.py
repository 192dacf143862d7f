"""Gradient descent written by hand: the loop is four lines, and `gradient` is the only help it gets."""

import netling as nl

X, y = nl.datasets.xor()
net = nl.Network([2, 3, 1], init=nl.Normal(1.0), seed=0)
rate = 2.0

for _epoch in range(2000):
    gradients = [net.gradient(case, target)[1] for case, target in zip(X, y, strict=True)]
    total = sum(gradients)  # the gradients of single cases add up to that of the batch
    net.parameters -= rate * total

for case, target, output in zip(X, y, net.predict(X), strict=True):
    print(f"{case[0]:.0f} xor {case[1]:.0f} = {target[0]:.0f}; the net says {output[0]:.2f}")
