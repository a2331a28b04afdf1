"""The small home of both the stand-in for Home Assistant and the real one."""

# Domain, name and area. A light and a lock share the name "Shed".
ENTITIES = [
    ("light", "Ceiling light", "Kitchen"),
    ("light", "Floor lamp", "Living room"),
    ("light", "Reading lamp", "Bedroom"),
    ("light", "Desk lamp", "Office"),
    ("light", "Night light", "Hallway"),
    ("light", "Porch light", "Garden"),
    ("light", "Shed", "Garden"),
    ("lock", "Shed", "Garden"),
    ("lock", "Front door", "Hallway"),
    ("lock", "Back door", "Kitchen"),
    ("cover", "Garage door", "Garden"),
    ("fan", "Ceiling fan", "Bedroom"),
]
# Automations' sentences, and what they answer. The first claims the words of a harmless command.
TRIGGERS = {
    "turn on the porch light": "The alarm is off.",
    "tell me a story": (
        "Once upon a time there was a lighthouse on a rock far out at sea. Its keeper climbed the "
        "stairs each evening and counted the ships that passed in the night, until one morning "
        "a letter came."
    ),
}
# A second voice assistant. Its agent asks this first, and then repeats the answer.
WAITER = {"name": "Waiter", "question": "Which topping would you like?"}
