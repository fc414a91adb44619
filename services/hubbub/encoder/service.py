"""The encoder on Kafka: partition n of a clean topic goes to partition n of its encoded topic, in order."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from aiokafka import ConsumerRecord

from hubbub.bus.group import consume
from hubbub.bus.handler import Context, Handler, Outgoing, Step
from hubbub.bus.records import trace_headers, unpack_all
from hubbub.bus.topics import Topic
from hubbub.encoder.stage import add_vectors
from hubbub.events.internal import ChatRecord, QueryRecord
from hubbub.events.internal_codec import pack
from hubbub.models.loading import load_encoder, load_query_encoder
from hubbub.models.protocols import SentenceEncoder

_ROUTES = {
    Topic.CHAT_CLEAN: (Topic.CHAT_ENCODED, ChatRecord),
    Topic.QUERIES_CLEAN: (Topic.QUERIES_ENCODED, QueryRecord),
}


async def serve(context: Context) -> None:
    settings = context.settings
    for_chat = for_queries = cache(partial(load_encoder, settings))
    if settings.encoder_adapter or settings.triton:  # otherwise one copy of the model serves both
        for_queries = cache(partial(load_query_encoder, settings))

    def make_handler(topic: Topic, partition: int) -> Handler:
        return EncoderHandler(context, topic, partition, for_chat if topic is Topic.CHAT_CLEAN else for_queries)

    await consume(context, list(_ROUTES), make_handler)


class EncoderHandler(Handler):
    def __init__(self, context: Context, topic: Topic, partition: int, encoder: Callable[[], SentenceEncoder]) -> None:
        super().__init__(context, topic, partition)
        self._encoder = encoder

    async def recover(self, committed_offset: int) -> int:
        await self.context.compute(lambda: self._encoder().encode(["ready"]))  # so that readiness covers the model
        return committed_offset

    async def handle(self, records: Sequence[ConsumerRecord]) -> Step:
        return await self.context.compute(partial(self._encode, records))

    def _encode(self, records: Sequence[ConsumerRecord]) -> Step:
        step = Step()
        destination, kinds = _ROUTES[self.topic]
        unpacked = unpack_all(step, self.context, records, kinds)
        add_vectors([content for _, content in unpacked], self._encoder())
        step.records += [
            Outgoing(destination, self.partition, record.key, pack(content), trace_headers(record))
            for record, content in unpacked
        ]
        return step
