"""The collection that files go into: made when the first object comes, and shared by files of every kind."""

from functools import cached_property

from plait import checks, models
from plait.analysis import analyzer_of
from plait.collection import Collection
from plait.database import Database
from plait.errors import InvalidInput
from plait.ingest.chunking import Chunker
from plait.ingest.documents import chunker_for
from plait.ingest.reading import Source
from plait.models.names import HOSTED, parse
from plait.schema import FUNCTION, UNSET, Keyword, Schema, Text, kind_of
from plait.storage.objects import Checker

HOLDERS = {"text": ("text", "keyword"), "number": ("number", "int")}  # the fields that can take a kind of value


class Target:
    def __init__(
        self, db: Database, name: str, embed: bool, language: str | None, embedder: str | None, trusted: bool = True
    ) -> None:
        """A file that is not `trusted` cannot bring an embedder of its own."""
        self._trusted = trusted
        self._db, self._name, self._embed, self._language = db, name, embed, language or "english"
        self.existing = db.find(name)
        analyzer_of(Text(language=self._language))
        if self.existing is not None and language not in (None, own := self.existing.schema.language):
            raise InvalidInput(f"collection {name!r} was made for {own} text; index {language} text into another")
        self._embedder = None if embedder is None else models.pinned(checks.text("embedder", embedder))
        if self.existing is not None:
            self._require_embedder(self.existing.schema, f"collection {name!r}")
        self._is_new = self.existing is None

    def _require_embedder(self, schema: Schema, subject: str) -> None:
        if self._embedder and self._embedder not in (own := [space.embedder for space in schema.vectors.values()]):
            raise InvalidInput(f"{subject} has the embedder {own[0] or 'none'}; `plait embed` changes a collection's")

    @property
    def embeds(self) -> bool:
        spaces = self.existing.schema.vectors.values() if self.existing is not None else None
        return self._embed and (spaces is None or any(space.embedder for space in spaces))

    def open(self, exported: Schema | None = None, has_vectors: bool = False) -> Collection:
        """An exported file brings its own settings."""
        if self.existing is None and exported:
            self._require_embedder(exported, "the export")
            for name in filter(None, (space.embedder for space in exported.vectors.values())):
                if name not in (self._embedder, FUNCTION) and not self._trusted:
                    raise InvalidInput(f"its collection has the embedder {name}, which this server does not offer")
                if parse(name).provider in HOSTED and name != self._embedder:  # a file must not decide where texts go
                    raise InvalidInput(f"its collection sends texts to {name}; pass --embedder {name} to allow that")
            self.existing = self._db.create_from(self._name, exported, exist_ok=True)
        elif self.existing is None:
            embedder = self._embedder or ("default" if self._embed and not has_vectors else None)
            self.existing = self._db.create(self._name, embedder=embedder, language=self._language, exist_ok=True)
        elif exported:
            own = self.existing.schema
            for space, theirs in exported.vectors.items():
                ours = own.vectors.get(space if len(exported.vectors) > 1 else own.space())
                if theirs.width and theirs.embedder and ours and ours.embedder not in (None, theirs.embedder):
                    raise InvalidInput(
                        f"its vectors come from {theirs.embedder}, and those of {self._name!r} from {ours.embedder}"
                    )
        return self.existing

    def drop_if_unused(self) -> None:
        """So that a failed first run does not decide the embedder of the next."""
        if self._is_new and self._name in self._db:
            self._db.drop(self._name, if_unused=True)

    @cached_property
    def checker(self) -> Checker:
        """Finds a bad object before it can spoil a batch, and knows the fields of those not yet committed."""
        return Checker(self.open().schema)

    @cached_property
    def chunker(self) -> Chunker:
        names = [space.embedder for space in self.open().schema.vectors.values()] if self.embeds else []
        named = [name for name in names if name not in (None, FUNCTION)]
        return chunker_for(min(named, key=models.room_for_documents, default=None))

    def kind_of(self, name: str) -> str | None:
        field = self.checker.fields.get(name, UNSET)
        return None if field == UNSET else kind_of(field)

    def field_for(self, wanted: str, kind: str, source: Source) -> str:
        """The name under which values of a kind can be stored: the one wanted, unless it holds another kind."""
        name = wanted
        while (held := self.kind_of(name)) not in (None, *HOLDERS.get(kind, (kind,))):
            name = f"{name}_{kind}"
        if name != wanted:
            source.remark(f"{wanted!r} is stored as {name!r}, because {wanted!r} holds {self.kind_of(wanted)} values")
        if held is None and kind == "keyword":  # the others are inferred
            self.open().configure({name: Keyword()})
            self.checker.fields[name] = Keyword()
        return name
