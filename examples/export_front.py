"""Run a study and export its front."""

import dse

front = dse.explore("h100_cluster", workload="llama3_8b", set={"explore.evaluations": 40}, seed=1)
dse.export(front, "front.csv")
dse.export(front, "front.html")
cheapest = min(front.points, key=lambda point: point.metrics["price_usd"])
print(f"{len(front.points)} designs on the front; the cheapest is {cheapest.design}")
