#!/bin/sh
# Prints the text of each finished turn, from every device. Arguments go to mosquitto_sub.
mosquitto_sub -q 1 -t 'edgeturn/+/event' "$@" |
    jq --unbuffered --raw-output 'select(.event_type == "commit") | .text'
