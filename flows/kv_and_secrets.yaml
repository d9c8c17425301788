id: kv_and_secrets
namespace: examples
description: Count runs in a key, and hide a token.

# Add the secret API_TOKEN on the KV screen (Esc, 3, ]).
# Then run with "signed" on (Esc, i): it never shows.

inputs:
  - id: signed
    type: BOOL
    description: Use the secret API_TOKEN.
    defaults: false

tasks:
  - id: count
    type: io.kestra.plugin.core.kv.Set
    key: visits
    kvType: NUMBER
    value: "{{ (kv('visits', errorOnMissing=false) ?? 0) + 1 }}"

  - id: read_back
    type: io.kestra.plugin.core.kv.Get
    key: visits

  - id: show
    type: io.kestra.plugin.core.log.Log
    message: "This is visit {{ outputs.read_back.value }}."

  - id: authorise
    type: io.kestra.plugin.core.flow.If
    condition: "{{ inputs.signed }}"
    then:
      - id: sign
        type: io.kestra.plugin.core.log.Log
        message: "Authorization: Bearer {{ secret('API_TOKEN') }}"
    else:
      - id: anonymous
        type: io.kestra.plugin.core.log.Log
        message: No token was sent.
