# A Home Assistant automation that hands each finished turn to Assist. It needs no discovery.
# The recorder stores the text with the action; docs/home-assistant.md says how to stop that.
alias: Act on finished turns
mode: queued
trace:
  stored_traces: 0  # a trace would keep the transcript
triggers:
  - trigger: mqtt
    topic: edgeturn/+/event
    value_template: "{{ value_json.event_type }}"
    payload: commit
conditions: "{{ trigger.payload_json.text != '' }}"
actions:
  - action: conversation.process
    data:
      text: "{{ trigger.payload_json.text }}"
