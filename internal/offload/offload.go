// Package offload keeps the jobs of views running on other engines than the server's own. It makes
// them agree with the catalog: whatever crashes, each view gets one job, and a job without a view is
// removed. It is not offered as a Go API.
package offload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	// tendEvery is how often a job is looked at, and probeEvery an engine.
	tendEvery, probeEvery = 500 * time.Millisecond, 5 * time.Second
	ledgerSetting         = "jobs"
)

// Supervisor is safe for concurrent use.
type Supervisor struct {
	runtime *flow.Runtime
	host    connectors.Host
	log     *slog.Logger
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// ledger has every job that may exist in an engine, by its UID. It outlives views and engines.
	ledger  map[string]entry
	tenders map[string]*tender
	probes  map[plan.ID]Probe
	// changed is closed and replaced whenever a job has been looked at.
	changed chan struct{}
}

// entry is all that it takes to find a job, and to remove it.
type entry struct {
	Engine map[string]string
	Job    plan.Job
	Memo   json.RawMessage `json:",omitempty"`
}

// Start begins to look after the jobs. The supervisor must be closed.
func Start(runtime *flow.Runtime, host connectors.Host, log *slog.Logger) (*Supervisor, error) {
	s := &Supervisor{
		runtime: runtime, host: host, log: log, changed: make(chan struct{}),
		ledger: map[string]entry{}, tenders: map[string]*tender{}, probes: map[plan.ID]Probe{},
	}
	stored, err := runtime.Setting(ledgerSetting)
	if stored != nil {
		err = json.Unmarshal(stored, &s.ledger)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the jobs of other engines: %w", err)
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() {
		for version, err := uint64(0), error(nil); err == nil; {
			s.reconcile()
			version, err = runtime.AwaitDefinition(s.life, version)
		}
	})
	s.running.Go(s.keepProbing)
	return s, nil
}

// Close leaves the jobs running.
func (s *Supervisor) Close() {
	s.stop()
	s.running.Wait()
}

// reconcile gives every job a tender, whether it is in the catalog, the ledger or both.
func (s *Supervisor) reconcile() {
	c := s.runtime.Catalog()
	s.mu.Lock()
	defer s.mu.Unlock()
	all := maps.Clone(s.ledger)
	for _, o := range c.Objects() {
		if o.Job != nil && all[o.Job.UID].Engine == nil {
			job := *o.Job
			all[job.UID] = entry{Engine: c.Get(job.Engine).EngineOptions, Job: job}
		}
	}
	for uid, e := range all {
		if s.tenders[uid] == nil {
			t := &tender{Supervisor: s, entry: e, hurry: make(chan struct{}, 1), report: Report{Status: engines.Status{State: engines.Starting}}}
			s.tenders[uid] = t
			s.running.Go(t.run)
		}
	}
}

// enter changes the ledger durably. A nil entry is removed.
func (s *Supervisor) enter(uid string, e *entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := maps.Clone(s.ledger)
	if delete(next, uid); e != nil {
		kept := *e
		kept.Job.Program = nil // the view has that, as long as it is needed
		next[uid] = kept
	}
	data, err := json.Marshal(next)
	if err == nil {
		if err = s.runtime.SetSetting(ledgerSetting, data); err == nil {
			s.ledger = next
		}
	}
	return err
}

// Report is how a view's job is.
type Report struct {
	engines.Status
	// Err is why it could not be looked at, or started.
	Err error
	// At is when the look began.
	At time.Time
	// Tuning is what has been learned of the job.
	Tuning tune.Status
}

// Report returns the latest on a job.
func (s *Supervisor) Report(job *plan.Job) Report {
	r, _ := s.watch(job)
	return r
}

func (s *Supervisor) watch(job *plan.Job) (Report, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tenders[job.UID]; t != nil {
		return t.report, s.changed
	}
	return Report{Status: engines.Status{State: engines.Starting}}, s.changed
}

// Await returns the first report on a view's job that is made from now on, and that satisfies enough
// or tells of trouble. It is empty if the view is dropped first.
func (s *Supervisor) Await(ctx context.Context, view *catalog.Object, enough func(engines.Status) bool) (Report, error) {
	s.hasten(view.Job)
	return s.await(ctx, view, enough)
}

// Next returns the next report on a view's job, when that is due. It is empty if the view is dropped first.
func (s *Supervisor) Next(ctx context.Context, view *catalog.Object) (Report, error) {
	return s.await(ctx, view, func(engines.Status) bool { return true })
}

func (s *Supervisor) await(ctx context.Context, view *catalog.Object, enough func(engines.Status) bool) (Report, error) {
	for began := time.Now(); hasJob(s.runtime.Catalog().Get(view.ID), view.Job); {
		r, changed := s.watch(view.Job)
		if r.At.After(began) && (r.Err != nil || r.Error != "" || enough(r.Status)) {
			return r, nil //nolint:nilerr // the report has it
		}
		select {
		case <-changed:
		case <-time.After(tendEvery):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
	return Report{}, nil
}

// hasJob reports whether a view, which may be nil, has a job. One that has been replaced keeps its ID and not its job.
func hasJob(view *catalog.Object, job *plan.Job) bool {
	return view != nil && view.Job != nil && view.Job.UID == job.UID
}

// hasten has a job looked at now, which for one in trouble would otherwise be in some seconds.
func (s *Supervisor) hasten(job *plan.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tenders[job.UID]; t != nil && len(t.hurry) == 0 {
		t.hurry <- struct{}{}
	}
}

// Probe is what was last found out about an engine.
type Probe struct {
	engines.Slots
	RoundTrip time.Duration
	Err       error
}

// Probe asks an engine now.
func (s *Supervisor) Probe(ctx context.Context, o *catalog.Object) Probe {
	engine, _, err := engines.New(s.host, o.EngineOptions)
	p := Probe{Err: err}
	for try := 0; try < 3 && p.Err == nil; try++ { // the first may have to connect, and any may have to wait
		began := time.Now()
		p.Slots, p.Err = engine.Probe(ctx)
		took := time.Since(began)
		p.RoundTrip = min(cmp.Or(p.RoundTrip, took), took)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probes[o.ID] = p
	return p
}

// LastProbe returns false for an engine that has not been asked yet.
func (s *Supervisor) LastProbe(engine plan.ID) (Probe, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, known := s.probes[engine]
	return p, known
}

func (s *Supervisor) keepProbing() {
	for {
		c := s.runtime.Catalog()
		var asking sync.WaitGroup
		for _, o := range slices.DeleteFunc(c.Objects(), func(o *catalog.Object) bool { return o.Kind != catalog.Engine }) {
			asking.Go(func() { s.Probe(s.life, o) })
		}
		asking.Wait()
		s.mu.Lock()
		maps.DeleteFunc(s.probes, func(id plan.ID, _ Probe) bool { return c.Get(id) == nil })
		s.mu.Unlock()
		if !s.pause(probeEvery) {
			return
		}
	}
}

// pause reports false if the supervisor is closed first.
func (s *Supervisor) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.life.Done():
		return false
	}
}
