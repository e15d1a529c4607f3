import sys
import threading
import time
from contextlib import ExitStack, suppress
from multiprocessing import Pipe

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlrun.system import mailbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the pipe carries everything")


def both_sides():
    """They share a file that holds a little under 8,192 bytes each way."""
    pipes = Pipe()
    with ExitStack() as stack:
        file = mailbox.new_file(100, stack)
        return [mailbox.Mailbox(file, side, pipe, pipe.send, pipe.recv) for side, pipe in enumerate(pipes)], pipes


@given(st.lists(st.tuples(st.sampled_from([0, 300_000]) | st.integers(8030, 8060), st.booleans()), max_size=8))
def test_messages_of_any_length_arrive_whole_whether_the_reader_is_awake_or_asleep(turns):
    (near, far), pipes = both_sides()

    def answer():
        with suppress(EOFError):
            while True:
                text, is_slow = far.receive()
                time.sleep(is_slow * 2 * mailbox.PATIENCE_SECONDS)
                far.send(text[::-1] + b"!")

    (thread := threading.Thread(target=answer)).start()
    for turn, (length, is_slow) in enumerate(turns):
        near.send((text := bytes([turn]) + bytes(length), is_slow))
        assert near.receive() == text[::-1] + b"!"
    pipes[0].close()
    near.point_to_pipe()
    thread.join(5)
    assert not thread.is_alive()


def test_a_short_message_leaves_the_pipe_alone_and_a_silent_end_is_noticed():
    (near, far), pipes = both_sides()
    far.send("last words")
    assert not pipes[0].poll()
    pipes[1].close()
    assert near.receive() == "last words"
    with pytest.raises(EOFError):
        near.receive()


def test_a_reader_all_but_stops_staying_awake_for_a_slow_sender_and_begins_again_for_a_quick_one():
    (near, far), _ = both_sides()
    look, looks = near._try, []

    def awake_for(messages, is_quick):
        looks.clear()
        for turn in range(messages):
            near._try = lambda bell, turn=turn: looks.append(turn) or not is_quick or look(bell)
            far.send(turn)
            assert near.receive() == turn
        return len(set(looks))

    assert awake_for(1000, is_quick=False) < 15
    assert awake_for(1000, is_quick=True) >= 1000 - mailbox.LONGEST_REST
