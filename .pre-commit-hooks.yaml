- id: flowdeck-validate
  name: Validate Kestra flows
  description: Finds the faults in the flows that changed. Other YAML files are passed over.
  entry: flowdeck validate --only-flows --no-hints
  language: python
  types: [yaml]
  require_serial: true
