import asyncio

from hubbub.ingest.pacing import LEAD_MS, Pacer


def test_a_partition_far_ahead_waits_until_the_slow_one_catches_up_or_runs_dry():
    async def is_done(task):
        for _ in range(5):
            await asyncio.sleep(0)
        return task.done()

    async def scenario():
        pacer = Pacer()
        await pacer.wait_for_turn(0, 0)
        near = asyncio.create_task(pacer.wait_for_turn(1, 3 * LEAD_MS))
        far = asyncio.create_task(pacer.wait_for_turn(2, 9 * LEAD_MS))
        assert not await is_done(near)
        await pacer.wait_for_turn(0, 2 * LEAD_MS)
        assert await is_done(near)
        assert not await is_done(far)
        pacer.leave(0)
        pacer.leave(1)
        assert await is_done(far)

    asyncio.run(scenario())
