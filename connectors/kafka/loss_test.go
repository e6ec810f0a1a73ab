package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func (c *cluster) deleteBefore(offset int64) {
	c.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(c.topic, 0, offset, -1)
	_, err := c.admin().DeleteRecords(c.ctx, offsets)
	must(c.t, err)
}

func (c *cluster) makeTopicAgain(partitions int32) {
	c.t.Helper()
	_, err := c.admin().DeleteTopic(c.ctx, c.topic)
	must(c.t, err)
	c.createTopic(partitions)
}

// stopsThenSkips checks that a loss stops the source, and is one dead letter once the user goes on.
func (f *follower) stopsThenSkips(t *testing.T, cause string, rows ...string) {
	t.Helper()
	wantStop(t, f.catchUp(), sqlerr.ObjectNotInRequiredState, cause)
	f.want()
	f.skipLost = true
	must(t, f.catchUp())
	f.want(rows...)
	f.wantLetters(cause)
}

func TestReplayStartsFromWhatIsLeft(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(0, 1, 2, 3, 4)...)
	c.deleteBefore(3)
	c.wantPartitions(connectors.Partition{Name: c.partition(0), Start: 3, End: 5})
	c.wantRange(c.span(0, 0, 5), 3, 4)
	c.wantRange(c.span(0, 3, 5), 3, 4)
	c.wantRange(c.span(0, 0, 2))
	_, err := c.read(c.span(0, 1, 5))
	wantStop(t, err, sqlerr.ObjectNotInRequiredState, "retention removed offsets 1 to 2 of "+c.partition(0))
	c.deleteBefore(5)
	c.wantPartitions(connectors.Partition{Name: c.partition(0), Start: 5})
}

func TestRetentionAheadOfASourceThatHasReadNothing(t *testing.T) {
	c := newCluster(t, 1)
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	c.produce(c.client(), 0, messages(0, 1, 2)...)
	c.deleteBefore(2)
	f.stopsThenSkips(t, "retention removed offsets 0 to 1", "2|n2")
}

func TestTopicMadeAgain(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(0, 1)...)
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	f.want("0|n0", "1|n1")
	c.makeTopicAgain(1)
	c.produce(c.client(), 0, messages(5, 6, 7)...) // the old offset is a valid one again
	f.stopsThenSkips(t, "deleted and made again", "5|n5", "6|n6", "7|n7")
}

func TestTopicMadeAgainWithFewerPartitions(t *testing.T) {
	c := newCluster(t, 2)
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	c.makeTopicAgain(1)
	_, err := c.read(connectors.Range{Partition: c.partition(1), From: f.at[c.partition(1)], Until: connectors.NoEnd})
	wantStop(t, err, sqlerr.ObjectNotInRequiredState, "without partition 1")
}

func TestLogThatEndsTooSoon(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(0, 1)...)
	f := c.follow(c.config(nil))
	f.at[c.partition(0)] = connectors.Position{Offset: 9}
	f.stopsThenSkips(t, "truncated to offset 2 after it had reached 9")

	_, err := c.read(c.span(0, 0, 9))
	wantStop(t, err, sqlerr.ObjectNotInRequiredState, "ends at offset 2, though it had reached 9")
}

func TestNewLeaderThatLacksRecords(t *testing.T) {
	c := newFake(t, 1)
	c.produce(c.client(), 0, messages(0, 1)...)
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	f.want("0|n0", "1|n1")

	must(t, c.MoveTopicPartition(c.topic, 0, (c.LeaderFor(c.topic, 0)+1)%3))
	c.produce(c.client(), 0, messages(2)...)
	c.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: c.topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
		return resp, nil, true
	})
	f.stopsThenSkips(t, "truncated to offset 1 after it had reached 2", "1|n1", "2|n2")
}

func TestMarkerOfALaterLeaderIsNoTruncation(t *testing.T) {
	c := newFake(t, 1)
	move := func() { must(t, c.MoveTopicPartition(c.topic, 0, (c.LeaderFor(c.topic, 0)+1)%3)) }
	producer := c.client(kgo.TransactionalID("a"))
	must(t, producer.BeginTransaction())
	c.produce(producer, 0, messages(0)...)
	move()
	must(t, producer.EndTransaction(c.ctx, kgo.TryCommit))
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	move()
	c.produce(c.client(), 0, messages(1)...)
	must(t, f.catchUp())
	f.want("0|n0", "1|n1")
}

func TestCompactionIsNoLoss(t *testing.T) {
	c := newFake(t, 0)
	must(t, c.CreateTopic(c.topic, 1, with{"cleanup.policy": "compact"}))
	client := c.client()
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	for id, key := range []string{"a", "b", "a", "c", "c", "d"} {
		must(t, client.ProduceSync(c.ctx, &kgo.Record{Key: []byte(key), Value: messages(int64(id))[0]}).FirstErr())
	}
	c.Compact()
	must(t, f.catchUp())
	f.want("1|n1", "2|n2", "4|n4", "5|n5")
	c.wantRange(c.span(0, 0, 4), 1, 2)
}
