# A small home's sentences, rich in close pairs. Training and benchmarks speak them.
language: en
intents:
  TurnOn: {data: [{sentences: ["(turn|switch) on [the] {name}", "(turn|switch) [the] {name} on", "turn on [all [of]] the lights [in the {area}]", "turn on the {area} light[s]"]}]}
  TurnOff: {data: [{sentences: ["(turn|switch) off [the] {name}", "(turn|switch) [the] {name} off", "turn off [all [of]] the lights [in the {area}]", "turn off the {area} light[s]"]}]}
  Lock: {data: [{sentences: ["lock the {door}"]}]}
  Unlock: {data: [{sentences: ["unlock the {door}"]}]}
  IsLocked: {data: [{sentences: ["is the {door} {state}"]}]}
  Open: {data: [{sentences: ["open the {cover}"]}]}
  Close: {data: [{sentences: ["close the {cover}"]}]}
  Timer: {data: [{sentences: ["(set|start) a timer for {minutes} minutes"]}]}
  CancelTimer: {data: [{sentences: ["cancel [the|my] timer"]}]}
  Brightness: {data: [{sentences: ["set the {area} brightness to {percent} percent"]}]}
  Colour: {data: [{sentences: ["set the {area} lights to {colour}"]}]}
  Time: {data: [{sentences: ["what time is it"]}]}
  Date: {data: [{sentences: ["what's the date"]}]}
  Weather: {data: [{sentences: ["what's the weather [like]"]}]}
  Temperature: {data: [{sentences: ["what's the temperature [in the {area}]"]}]}
  Pause: {data: [{sentences: ["pause [the music]"]}]}
  Resume: {data: [{sentences: ["resume [the music]"]}]}
  Next: {data: [{sentences: ["next (song|track)"]}]}
  Volume: {data: [{sentences: ["volume {way}"]}]}
  Nevermind: {data: [{sentences: ["never mind"]}]}
lists:
  name: {values: [ceiling fan, floor lamp, TV, coffee maker, heater, porch light]}
  area: {values: [kitchen, bedroom, living room, office, hallway]}
  door: {values: [front door, back door]}
  state: {values: [locked, unlocked]}
  cover: {values: [garage door, blinds, side gate, main gate, curtains]}
  colour: {values: [red, green, blue, white]}
  way: {values: [up, down]}
  minutes: {range: {from: 2, to: 60}}
  percent: {range: {from: 10, to: 100, step: 10}}
skip_words: [please]
