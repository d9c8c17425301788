id: sales_etl
namespace: examples
description: Extract a CSV, total it, keep the result.

inputs:
  - id: orders
    type: INT
    defaults: 500
    min: 1
    max: 100000

tasks:
  - id: extract
    type: io.kestra.plugin.scripts.python.Script
    outputFiles: [orders.csv]
    script: |
      import csv
      import random

      random.seed(7)
      with open("orders.csv", "w", newline="") as file:
          rows = csv.writer(file)
          rows.writerow(["order", "city", "amount"])
          for order in range({{ inputs.orders }}):
              city = random.choice(["Oslo", "Lima", "Pune"])
              rows.writerow([order, city, random.randint(5, 90)])
      print("wrote {{ inputs.orders }} orders")

  - id: transform
    type: io.kestra.plugin.scripts.python.Script
    inputFiles:
      orders.csv: "{{ outputs.extract.outputFiles['orders.csv'] }}"
    outputFiles: [totals.csv]
    script: |
      import csv
      import json
      from collections import Counter

      totals = Counter()
      with open("orders.csv") as file:
          for row in csv.DictReader(file):
              totals[row["city"]] += int(row["amount"])

      ranking = totals.most_common()
      with open("totals.csv", "w", newline="") as file:
          csv.writer(file).writerows([("city", "total"), *ranking])

      # A line in this form becomes the task's outputs.
      found = {"best": ranking[0][0], "totals": totals}
      print("::" + json.dumps({"outputs": found}) + "::")

  - id: load
    type: io.kestra.plugin.core.kv.Set
    key: sales_by_city
    kvType: JSON
    value: "{{ outputs.transform.vars.totals | toJson }}"

  - id: report
    type: io.kestra.plugin.core.log.Log
    message: "{{ outputs.transform.vars.best }} sold the most"

outputs:
  - id: totals
    type: FILE
    value: "{{ outputs.transform.outputFiles['totals.csv'] }}"

pluginDefaults:
  - type: io.kestra.plugin.scripts.python.Script
    values:
      taskRunner:
        type: io.kestra.plugin.core.runner.Process
