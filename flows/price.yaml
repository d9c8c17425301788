id: price
namespace: examples
description: The subflow that "order" calls.

inputs:
  - id: product
    type: STRING
    defaults: tea
  - id: quantity
    type: INT
    defaults: 1

variables:
  prices: {tea: 3, coffee: 4, cocoa: 5}

tasks:
  - id: multiply
    type: io.kestra.plugin.core.debug.Return
    format: "{{ vars.prices[inputs.product] * inputs.quantity }}"

outputs:
  - id: total
    type: INT
    value: "{{ outputs.multiply.value }}"
