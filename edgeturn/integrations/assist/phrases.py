"""The few words that the satellite says and understands by itself."""

from dataclasses import dataclass

from edgeturn.languages import split_words


@dataclass(frozen=True)
class Phrases:
    question: str  # about a command that was not heard for sure
    left_undone: str
    yes: tuple[str, ...]
    no: tuple[str, ...]
    stop: tuple[str, ...]  # end a reply


def is_among(text: str, phrases: tuple[str, ...]) -> bool:
    return [word for word in split_words(text) if word != "please"] in map(split_words, phrases)


PHRASES = {
    "en": Phrases(
        "Did you say: {}?",
        left_undone="Then I will leave it.",
        yes=("yes", "yeah", "yes I did", "correct", "that's right"),
        no=("no", "nope", "no I didn't", "no thanks"),
        stop=("stop", "cancel", "quiet", "be quiet", "enough", "never mind", "thank you", "thanks"),
    ),
    "de": Phrases(
        "Meinst du: {}?", "Dann lasse ich es.", ("ja", "genau"), ("nein",), ("stopp", "danke")
    ),
    "es": Phrases(
        "¿Has dicho: {}?", "Entonces lo dejo.", ("sí", "correcto"), ("no",), ("para", "gracias")
    ),
    "fr": Phrases(
        "As-tu dit : {} ?", "Alors je ne fais rien.", ("oui",), ("non",), ("stop", "merci")
    ),
}
# In any other language no answer is understood, so the user says the command again.
NO_PHRASES = Phrases("{}?", "", (), (), ())
