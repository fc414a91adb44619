import asyncio
from types import SimpleNamespace

import pytest

from hubbub.threader.agent_feed import AgentFeed
from hubbub.threader.faust_app import NO_OFFSET


async def filled(*offsets):
    feed = AgentFeed(2, lambda: None)
    for follows, offset in zip((NO_OFFSET, *offsets), offsets, strict=False):
        await feed.put(SimpleNamespace(offset=offset), follows)
    return feed


async def taken(feed):
    records, position = await feed.take()
    return [record.offset for record in records], position


def test_a_failed_batch_is_given_again_and_a_committed_one_is_not():
    async def scenario():
        feed = await filled(3, 4, 7, 8)
        await feed.seek(4)
        assert await taken(feed) == ([4, 7], 8)
        await feed.seek(4)
        assert await taken(feed) == ([4, 7], 8)
        assert await taken(feed) == ([8], 9)

    asyncio.run(scenario())


def test_a_record_that_faust_left_out_is_noticed():
    async def scenario():
        feed = await filled(3, 4)
        await feed.put(SimpleNamespace(offset=9), follows=7)

    with pytest.raises(ConnectionError, match="left out a record before offset 9"):
        asyncio.run(scenario())


def test_a_full_feed_holds_the_agent_back_until_a_batch_is_done():
    async def scenario():
        feed = await filled(0, 1, 2, 3)
        putting = asyncio.create_task(feed.put(SimpleNamespace(offset=4), follows=3))
        await taken(feed)
        await asyncio.sleep(0)
        assert not putting.done()
        await taken(feed)
        await putting
        assert await taken(feed) == ([4], 5)

    asyncio.run(scenario())
