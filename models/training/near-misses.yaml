# What is almost a sentence of home.yaml, or of the coffee orders.
language: en
intents:
  Home:
    data:
      - sentences:
          - "don't (lock|unlock) the (front|back) door"
          - "don't turn (on|off) the (heater|lights|TV)"
          - "do not open the (garage door|side gate)"
          - "turn (on|off) the (bathroom|garden|dining room|basement|attic) lights"
          - "turn (on|off) the lights in the (bathroom|garage|cellar|study)"
          - "turn (on|off) the (oven|radio|desk lamp|kettle|printer|heating|alarm|PC)"
          - "(lock|unlock) the (car|side door|shed|cat door|bike)"
          - "set a timer for (seventy|seventy five|eighty|ninety) minutes"
          - "set a timer for {2..50:count} (seconds|hours)"
          - "set the office brightness to (five|thirteen|fifteen|twenty five|seventy five) percent"
          - "set the bedroom lights to (pink|yellow|orange|bright)"
          - "(open|close) the (window|back gate|fridge|front gate|lid)"
          - "open the (side gate, no, sorry, the main|main gate, I mean the side) gate"
          - "turn (on|off) the heater (tomorrow|at six|in an hour|later)"
          - "(I|did you|who will|we should) (lock|unlock) the (front|back) door"
          - "what (day is it|size is it|time is it in Tokyo)"
          - "(what's the (matter|time|weather tomorrow)|next week|never again|cancel my order)"
  Unfinished:
    data:
      - sentences:
          - "turn (on|off) the [lights in the]"
          - "set a timer for [ten]"
          - "(lock|unlock|open|what's) the"
          - "set the (kitchen brightness|bedroom lights) to"
          - "(is the front door|switch the heater|unlock the front)"
  Order:
    data:
      - sentences:
          - "<ask> <details> (flat white|chai latte|hot chocolate|green tea|macchiato) [with <extras>]"
          - "<ask> (ten ounce|thirty ounce|decaf|French roast|quadruple shot|tall) <drink> [with <extras>]"
          - "<ask> <details> <drink> with (oat milk|coconut milk|no sugar|honey|caramel syrup|ice)"
          - "<ask> <details> <drink> (to go|and a muffin|without milk|for my friend)"
expansion_rules:
  ask: "(can I get|I want|give me|I'd like|make me) a"
  details: "[small|large|twelve ounce] [light roast|dark roast] [double shot]"
  drink: "(americano|cappuccino|latte|mocha|coffee)"
  extras: "(milk|some sugar|a bit of cream|soy milk and brown sugar)"
