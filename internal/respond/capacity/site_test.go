package capacity

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The tests run in synctest's bubble, whose clock moves only when every goroutine waits.

// The lanes of the tests.
const (
	pageLane = iota
	passLane
	disallowedLane
	partLane
	programLane
)

var testLanes = []Lane{{Weight: 4}, {Weight: 8}, {Weight: 1, Disallowed: true}, {Weight: 4}, {Weight: 4}}

const (
	ms     = time.Millisecond
	second = time.Second
	wait   = 5 * second
)

// job is a request, and what the application does for it.
type job struct {
	Request
	cpu, idle   time.Duration // the application computes, and then waits for another server
	status      int
	contentType string
}

func page(target string) job {
	return job{Request: Request{Kind: Navigation, Target: target, IsRead: true}, contentType: "text/html"}
}

func call(target string) job {
	return job{Request: Request{Kind: Call, Lane: partLane, Target: target, IsRead: true}, contentType: "application/json"}
}

func plainGet(target string) job {
	return job{Request: Request{Kind: PlainGet, Lane: programLane, Target: target, IsRead: true, IsProgram: true}, contentType: "text/html"}
}

func (j job) computing(d time.Duration) job { j.cpu = d; return j }
func (j job) idling(d time.Duration) job    { j.idle = d; return j }
func (j job) waiting(d time.Duration) job   { j.Wait = d; return j }
func (j job) in(lane int) job               { j.Lane = lane; return j }
func (j job) named(name string) job         { j.Name = name; return j }
func (j job) by(id int) job                 { j.Visitor.ID = uint64(id); return j }
func (j job) aged(d time.Duration) job      { j.Visitor.Age = d; return j }
func (j job) answering(t string) job        { j.contentType = t; return j }
func (j job) withButton() job               { j.WaitForButton = second; return j }

// outcome is what became of a job.
type outcome struct {
	served, hadPlace bool
	waited, took     time.Duration
}

// site is a pool in front of a model of an application.
type site struct {
	*Pool
	processors
	size     int
	visitors atomic.Uint64
	requests sync.WaitGroup

	log                   sync.Mutex // guards the rest
	served, lost          []string   // targets, in order
	overloads, recoveries []Overload
}

// newSite must be called on synctest's clock. When the test ends, every place must have been given back.
func newSite(t *testing.T, size int) *site {
	t.Helper()
	s := &site{size: size, processors: processors{count: 2}}
	note := func(list *[]Overload) func(Overload) {
		return func(o Overload) {
			s.log.Lock()
			defer s.log.Unlock()
			*list = append(*list, o)
		}
	}
	s.Pool = NewPool(Config{
		Lanes: testLanes, Credits: NewCredits(), OnOverload: note(&s.overloads), OnRecovery: note(&s.recoveries),
		BeforeWait: func(http.ResponseWriter, *http.Request, time.Duration, bool) {},
	})
	s.visitors.Store(1 << 32)
	time.Sleep(time.Hour) // no moment in a test is zero

	t.Cleanup(func() {
		s.requests.Wait()
		if held, queued := s.Stats().InFlight, s.queued(); held != 0 || queued != 0 {
			t.Errorf("at the end, %d places are held and %d requests wait", held, queued)
		}
	})
	return s
}

func (s *site) queued() (n int) {
	for _, l := range s.Stats().Lanes {
		n += l.Queued
	}
	return n
}

// complete gives a request the site's size, the usual wait and a new visitor, unless it has its own.
func (s *site) complete(r Request) Request {
	r.Size, r.Wait = cmp.Or(r.Size, s.size), cmp.Or(r.Wait, wait)
	if r.Visitor.ID == 0 {
		r.Visitor.ID = s.visitors.Add(1)
	}
	return r
}

// application is an http.HandlerFunc that can stand where Caddy's next handler does.
type application http.HandlerFunc

func (a application) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	a(w, r)
	return nil
}

func (s *site) do(j job) outcome { return s.doUntil(context.Background(), j) }

func (s *site) doUntil(ctx context.Context, j job) outcome {
	began, w := time.Now(), httptest.NewRecorder()
	place, waited, err := s.Enter(ctx, w, s.complete(j.Request))
	if err != nil {
		s.note(&s.lost, j.Target)
		return outcome{waited: waited}
	}
	s.note(&s.served, j.Target)
	_ = place.Serve(w, new(http.Request), application(func(w http.ResponseWriter, _ *http.Request) {
		s.compute(j.cpu)
		time.Sleep(j.idle)
		w.Header().Set("Content-Type", j.contentType)
		w.WriteHeader(cmp.Or(j.status, http.StatusOK))
	}))
	place.Release()
	return outcome{served: true, hadPlace: place.grant != none, waited: waited, took: time.Since(began)}
}

func (s *site) note(list *[]string, target string) {
	s.log.Lock()
	defer s.log.Unlock()
	*list = append(*list, target)
}

// send returns once each job works, waits or has been turned away.
func (s *site) send(jobs ...job) {
	for _, j := range jobs {
		s.requests.Go(func() { s.do(j) })
		synctest.Wait()
	}
}

func times(n int, j job) []job { return slices.Repeat([]job{j}, n) }

// every calls f at a steady rate, in the background.
func (s *site) every(gap, length time.Duration, f func(i int)) {
	s.requests.Go(func() {
		for i := range int(length / gap) {
			s.requests.Go(func() { f(i) })
			time.Sleep(gap)
		}
	})
}

// flood sends a job 100 times a second, in the background.
func (s *site) flood(length time.Duration, j job) { s.every(10*ms, length, func(int) { s.do(j) }) }

// browse does a job once a second, ten times, and returns the longest wait.
func (s *site) browse(t *testing.T, j job) (longest time.Duration) {
	t.Helper()
	for i := range 10 {
		got := s.do(j)
		if !got.served {
			t.Errorf("request %d was turned away", i)
		}
		longest = max(longest, got.waited)
		time.Sleep(second)
	}
	return longest
}

func (s *site) wantOrder(t *testing.T, want ...string) {
	t.Helper()
	s.requests.Wait()
	if !slices.Equal(s.served, want) {
		t.Errorf("served %v, want %v", s.served, want)
	}
}

// tally sums up outcomes.
type tally struct {
	mu     sync.Mutex
	failed int
	times  []time.Duration
}

func (t *tally) add(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if o.served {
		t.times = append(t.times, o.took)
	} else {
		t.failed++
	}
}

func (t *tally) median() time.Duration {
	if len(t.times) == 0 {
		return time.Hour
	}
	slices.Sort(t.times)
	return t.times[len(t.times)/2]
}

func (t *tally) String() string {
	return fmt.Sprintf("%d of %d failed, and the median is %v", t.failed, t.failed+len(t.times), t.median().Round(ms))
}

// processors are shared evenly among all that compute.
type processors struct {
	sharing sync.Mutex // guards the rest
	count   int
	tasks   []*task
	shared  time.Time
	next    *time.Timer
	most    int // tasks at once
}

type task struct {
	left time.Duration
	done chan struct{}
}

func (p *processors) setProcessors(n int) {
	p.sharing.Lock()
	defer p.sharing.Unlock()
	p.count = n
}

func (p *processors) mostAtOnce() int {
	p.sharing.Lock()
	defer p.sharing.Unlock()
	return p.most
}

func (p *processors) compute(cost time.Duration) {
	if cost > 0 {
		t := &task{cost, make(chan struct{})}
		p.share(t)
		<-t.done
	}
}

// share gives out the time since its last call, takes on new tasks, and calls itself when the next will be done.
func (p *processors) share(added ...*task) {
	p.sharing.Lock()
	defer p.sharing.Unlock()
	slowdown := func() float64 { return max(1, float64(len(p.tasks))/float64(p.count)) }
	progress := time.Duration(float64(time.Since(p.shared)) / slowdown())
	p.shared = time.Now()
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool {
		t.left -= progress
		if t.left < time.Microsecond {
			close(t.done)
		}
		return t.left < time.Microsecond
	})
	p.tasks = append(p.tasks, added...)
	p.most = max(p.most, len(p.tasks))

	if p.next != nil {
		p.next.Stop()
	}
	if len(p.tasks) > 0 {
		first := slices.MinFunc(p.tasks, func(a, b *task) int { return cmp.Compare(a.left, b.left) })
		p.next = time.AfterFunc(time.Duration(float64(first.left)*slowdown()), func() { p.share() })
	}
}
