"""What the server says of itself. Clients choose a server by its languages."""

from asyncio import wrap_future
from contextlib import suppress
from importlib.metadata import version

from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import Recognizer, describe
from edgeturn.transcribers.transcriber import Transcriber

_OWN = Attribution("edgeturn", "")


class Description:
    """Its model is whatever gives the text. Without a `language`, the transcriber is asked."""

    def __init__(
        self, recognizer: Recognizer, transcriber: Transcriber | None, language: str | None
    ) -> None:
        if not (recognizer.gives_text or transcriber):
            raise EdgeturnError(
                "Wyoming clients need text, so without --transcriber the recognizer cannot be none"
            )
        if recognizer.gives_text and not language:
            raise EdgeturnError("set recognizer.language, since clients choose a server by it")
        self._languages = [language or "en"]
        self._to_ask = None if language else transcriber
        self._name, self._credit, self._note = recognizer.name, _OWN, None
        if transcriber:
            self._name, self._credit = "transcriber", Attribution("the owner's own server", "")
            if recognizer.gives_text:
                self._note = f"{recognizer.name} stands in if it fails"
        elif (known := describe(recognizer.name)) and known.credit:
            self._credit = Attribution(known.credit.name, known.credit.url)

    async def info(self) -> Info:
        if self._to_ask:
            with suppress(EdgeturnError):  # while it is down, what it last said stands
                self._languages = await wrap_future(self._to_ask.languages()) or self._languages
        model = AsrModel(
            name=self._name,
            attribution=self._credit,
            installed=True,
            description=self._note,
            version=None,
            languages=self._languages,
        )
        program = AsrProgram(
            name="edgeturn",
            attribution=_OWN,
            installed=True,
            description="Speech-to-text that knows when the speaker is done",
            version=version("edgeturn"),
            models=[model],
            requires_external_vad=False,
        )
        return Info(asr=[program])
