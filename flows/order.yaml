id: order
namespace: examples
description: Call a subflow, and branch on its output.

# Enter on "quote" in the topology opens the subflow.

inputs:
  - id: product
    type: SELECT
    values: [tea, coffee, cocoa]
    defaults: coffee
  - id: quantity
    type: INT
    defaults: 12

tasks:
  - id: quote
    type: io.kestra.plugin.core.flow.Subflow
    namespace: examples
    flowId: price
    inputs:
      product: "{{ inputs.product }}"
      quantity: "{{ inputs.quantity }}"
    wait: true
    transmitFailed: true

  - id: shipping
    type: io.kestra.plugin.core.flow.If
    condition: "{{ outputs.quote.outputs.total >= 40 }}"
    then:
      - id: free
        type: io.kestra.plugin.core.log.Log
        message: "{{ outputs.quote.outputs.total }} EUR, shipped free"
    else:
      - id: charged
        type: io.kestra.plugin.core.log.Log
        message: "{{ outputs.quote.outputs.total + 5 }} EUR in all"
