package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

// ordersPatience is how long a stream waits for the orders that it belongs to.
const ordersPatience = 10 * time.Second

// Station runs one process's tasks and routes. Its methods are safe for concurrent use.
type Station struct {
	runtime *flow.Runtime
	self    Peer
	dial    Dial
	failed  func(generation uint64, cause error)
	running sync.WaitGroup

	mu      sync.Mutex
	tasks   map[uint64]*task
	feeds   map[Attach]*feed
	changed chan struct{} // closed and replaced with each Obey
	sent    Sent
	// used has, for each of its links, when that last carried a frame or had orders to.
	used map[string]time.Time
}

// Sent is what a process has sent since it started.
type Sent struct {
	// Links is by the name of the receiver, for those in recent use, Lanes by lane, and Tasks by intake.
	Links map[string]Traffic  `json:",omitempty"`
	Lanes map[plan.ID]Traffic `json:",omitempty"`
	Tasks map[plan.ID]Labour  `json:",omitempty"`
	// Busy is how long each present task has worked, by generation. A task can use only one core.
	Busy map[uint64]time.Duration `json:",omitempty"`
}

// Traffic is an amount of data. Bytes are after compression.
type Traffic struct{ Rows, Bytes int64 }

// Labour is what tasks have taken, and what they gave.
type Labour struct {
	RowsIn int64
	// Learning and Encoding are the times that a model's rows, and its states, have taken.
	Learning, Encoding time.Duration `json:",omitempty"`
	Traffic
}

// NewStation returns a station without orders. failed hears of each task that gives up; it must not block.
func NewStation(runtime *flow.Runtime, self Peer, dial Dial, failed func(generation uint64, cause error)) *Station {
	return &Station{
		runtime: runtime, self: self, dial: dial, failed: failed,
		tasks: map[uint64]*task{}, feeds: map[Attach]*feed{}, changed: make(chan struct{}), used: map[string]time.Time{},
		sent: Sent{Links: map[string]Traffic{}, Lanes: map[plan.ID]Traffic{}, Tasks: map[plan.ID]Labour{}},
	}
}

// Obey ends what is not in the orders, and starts what is new. When it returns, nothing that has
// ended can still reach the runtime. A route whose lane does not exist yet waits for a later call.
func (s *Station) Obey(o Orders) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tasks, feeds := map[uint64]*task{}, map[Attach]*feed{}
	for _, spec := range o.Tasks {
		if tasks[spec.Generation] = s.tasks[spec.Generation]; tasks[spec.Generation] == nil {
			tasks[spec.Generation] = s.startTask(spec)
		}
		tasks[spec.Generation].hold.Store(int64(spec.Hold))
	}
	var lanes map[plan.ID]*flow.Lane
	if len(o.Routes) > 0 {
		lanes = s.runtime.Lanes()
	}
	for _, route := range o.Routes {
		key := Attach{route.Generation, route.Lane}
		if lane := lanes[route.Lane]; lane != nil {
			lane.SetPace(route.Pace)
		}
		if f := s.feeds[key]; f != nil && f.lane == lanes[route.Lane] {
			feeds[key] = f
		} else if lane := lanes[route.Lane]; lane != nil {
			feeds[key] = s.startFeed(route, lane)
		}
	}
	for generation, t := range s.tasks {
		if tasks[generation] != t {
			t.end(context.Canceled)
		}
	}
	for key, f := range s.feeds {
		if feeds[key] != f {
			f.end()
			f.lane.Offload(false)
		}
	}
	for _, f := range feeds {
		f.lane.Offload(f.Raw)
	}
	close(s.changed)
	s.tasks, s.feeds, s.changed = tasks, feeds, make(chan struct{})
}

// Close ends everything, and waits for it.
func (s *Station) Close() {
	s.Obey(Orders{})
	s.running.Wait()
}

// Serve runs a stream from a node that has proved its name and identity. It returns when the
// stream or its task has ended, and the caller must then end the stream.
func (s *Station) Serve(ctx context.Context, from Peer, a Attach, stream Stream) error {
	patience := time.NewTimer(ordersPatience)
	defer patience.Stop()
	for {
		s.mu.Lock()
		t, changed := s.tasks[a.Generation], s.changed
		s.mu.Unlock()
		if t != nil {
			return t.serve(from, a.Lane, stream)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-patience.C:
			return errors.New("there are no orders for this stream")
		}
	}
}

// open starts a stream, and reads where to go on. The context that it returns ends when the
// receiver has gone, even if there is nothing to send. briefed may be nil.
func (s *Station) open(ctx context.Context, to Peer, a Attach, briefed func(frame) error) (_ context.Context, _ Stream, resume frame, err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer func() {
		if err != nil {
			err = &LinkError{nameOf(to), err}
			end(err)
		}
	}()
	var stream Stream
	if to.Name == s.self.Name {
		near, far := newPipe(ctx)
		s.running.Go(func() { end(s.Serve(ctx, s.self, a, far)) })
		stream = near
	} else if stream, err = s.dial(ctx, to, a); err != nil {
		return nil, nil, resume, err
	}
	for resume, err = receiveFrame(stream); err == nil && resume.flags.has(briefing) && briefed != nil; resume, err = receiveFrame(stream) {
		if err := briefed(resume); err != nil {
			return nil, nil, resume, err
		}
	}
	if err == nil && len(resume.covers) != 1 {
		err = errDamaged
	}
	if err == nil {
		go func() {
			_, err := stream.Receive()
			end(&LinkError{nameOf(to), cmp.Or(err, errDamaged)})
		}()
	}
	return ctx, stream, resume, err
}

func nameOf(p Peer) string { return cmp.Or(p.Name, catalog.ServerName) }

// send writes a frame, and counts it for the link.
func (s *Station) send(stream Stream, to Peer, f frame, rows int) (Traffic, error) {
	data := f.encode()
	sent := Traffic{Rows: int64(rows), Bytes: int64(len(data))}
	if to.Name != s.self.Name {
		s.count(func(all *Sent) {
			all.Links[nameOf(to)], s.used[nameOf(to)] = all.Links[nameOf(to)].plus(sent), time.Now()
		})
	}
	if err := stream.Send(data); err != nil {
		return sent, &LinkError{nameOf(to), err}
	}
	return sent, nil
}

// Plus returns the sum of two.
func (l Labour) Plus(m Labour) Labour {
	return Labour{l.RowsIn + m.RowsIn, l.Learning + m.Learning, l.Encoding + m.Encoding, l.plus(m.Traffic)}
}

func (t Traffic) plus(u Traffic) Traffic { return Traffic{t.Rows + u.Rows, t.Bytes + u.Bytes} }

func (s *Station) count(add func(*Sent)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add(&s.sent)
}

// Sent returns the counts so far, for the lanes and intakes that wanted accepts. It forgets the others.
func (s *Station) Sent(wanted func(plan.ID) bool) Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	working, busy := map[plan.ID]bool{}, map[uint64]time.Duration{}
	for generation, t := range s.tasks {
		working[t.Intake], busy[generation] = true, time.Duration(t.busy.Load())
	}
	maps.DeleteFunc(s.sent.Lanes, func(id plan.ID, _ Traffic) bool { return !wanted(id) })
	maps.DeleteFunc(s.sent.Tasks, func(id plan.ID, _ Labour) bool { return !working[id] })
	s.forgetLinks()
	return Sent{Links: maps.Clone(s.sent.Links), Lanes: maps.Clone(s.sent.Lanes), Tasks: maps.Clone(s.sent.Tasks), Busy: busy}
}

// linkMemory is how long the counts of a link outlast its use. Ephemeral fog nodes come under ever new names.
const linkMemory = 10 * time.Minute

func (s *Station) forgetLinks() {
	now := time.Now()
	s.used[catalog.ServerName] = now
	for _, f := range s.feeds {
		s.used[nameOf(f.Next)] = now
	}
	for _, t := range s.tasks {
		if t.Next != nil {
			s.used[nameOf(*t.Next)] = now
		}
	}
	for name, at := range s.used {
		if now.Sub(at) > linkMemory {
			delete(s.used, name)
			delete(s.sent.Links, name)
		}
	}
}

// Arrival is when the server last had rows of a lane, and when their node had read the first of
// them, by its own clock.
type Arrival struct{ At, Born time.Time }

// Arrivals returns those of a task on the server, by node. It is nil until the task has passed anything on.
func (s *Station) Arrivals(generation uint64) map[string]Arrival {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tasks[generation]; t != nil {
		return maps.Clone(t.arrivals)
	}
	return nil
}

// pipe is one end of a stream within a process.
type pipe struct {
	ctx     context.Context
	in, out chan []byte
}

func newPipe(ctx context.Context) (near, far pipe) {
	there, back := make(chan []byte, 1), make(chan []byte, 1)
	return pipe{ctx, back, there}, pipe{ctx, there, back}
}

func (p pipe) Send(data []byte) error {
	select {
	case p.out <- data:
		return nil
	case <-p.ctx.Done():
		return context.Cause(p.ctx)
	}
}

func (p pipe) Receive() ([]byte, error) {
	select {
	case data := <-p.in:
		return data, nil
	case <-p.ctx.Done():
		return nil, fmt.Errorf("the stream has ended: %w", context.Cause(p.ctx))
	}
}
