//go:build linux

package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	floodFor     = flag.Duration("flood", 30*time.Second, "how long each flood lasts")
	floodOptions = flag.String("options", "challenge,pages_only,capacity", "the directive's options in a flood, with commas between them")
)

const (
	floodRate = 150 // requests a second
	maxAtOnce = 64  // for a moment, until the limit is found and routes are counted
	chrome    = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
	git       = "git/2.39.5"
	python    = "python-requests/2.32"
)

// model is an application that shares two processors between its requests, by sleeping.
type model struct{ working, most atomic.Int64 }

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	work, contentType := 50*time.Millisecond, "text/html"
	switch folder, _, _ := strings.Cut(r.URL.Path[1:], "/"); folder {
	case "robots.txt":
		fmt.Fprint(w, "User-agent: *\nDisallow: /blame/\n")
		return
	case "blame":
		work = 150 * time.Millisecond
	case "style.css":
		work, contentType = 10*time.Millisecond, "text/css"
	case "git", "api":
		work, contentType = 20*time.Millisecond, "application/json"
	}
	n := m.working.Add(1)
	defer m.working.Add(-1)
	for most := m.most.Load(); n > most && !m.most.CompareAndSwap(most, n); {
		most = m.most.Load()
	}
	for work > 0 && r.Context().Err() == nil {
		slowdown, start := max(float64(m.working.Load())/2, 1), time.Now()
		time.Sleep(time.Duration(float64(min(work, 5*time.Millisecond)) * slowdown))
		work -= time.Duration(float64(time.Since(start)) / slowdown)
	}
	w.Header().Set("Content-Type", contentType)
	fmt.Fprint(w, "answer")
}

// client is one visitor: an address, a User-Agent and its cookies.
type client struct {
	site, address, userAgent string
	jar                      http.CookieJar
}

var (
	transport = &http.Transport{MaxIdleConnsPerHost: 2000}
	addresses atomic.Int64
)

func newClient(site, userAgent string) client {
	jar, _ := cookiejar.New(nil)
	n := addresses.Add(1)
	return client{site, fmt.Sprintf("11.%d.%d.%d", byte(n), byte(n>>8), byte(n>>16)), userAgent, jar}
}

// answer is the end of a request's redirects. Its status is 0 if none came within 10 s.
type answer struct {
	status    int
	hasButton bool
	target    string
}

// send takes the Sec-Fetch-Dest of a browser's request, or "" for a program's.
func (c client) send(dest, target, form string) answer {
	r, _ := http.NewRequest(http.MethodGet, c.site+target, nil)
	if form != "" {
		r, _ = http.NewRequest(http.MethodPost, c.site+target, strings.NewReader(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	r.Header.Set("User-Agent", c.userAgent)
	r.Header.Set("X-Forwarded-For", c.address)
	if dest != "" {
		r.Header.Set("Sec-Fetch-Dest", dest)
		r.Header.Set("Sec-Fetch-Site", "same-origin")
		r.Header.Set("Accept-Language", "en")
	}
	resp, err := (&http.Client{Transport: transport, Jar: c.jar, Timeout: 10 * time.Second}).Do(r)
	if err != nil {
		return answer{}
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, strings.Contains(string(body), "<form"), resp.Request.URL.RequestURI()}
}

func (c client) open(target string) answer { return c.send("document", target, "") }
func (c client) press(target string) answer {
	return c.send("document", target, "robots_enforce=continue")
}

func allowed(i int) string    { return fmt.Sprint("/wiki/", i) }
func disallowed(i int) string { return fmt.Sprint("/blame/", i) }

// A shape is what each request of a flood does. c has a new address, and the others have had a pass since before the flood.
type shape func(c client, old []client, i int)

func as(userAgent string, c client) client {
	c.userAgent = userAgent
	return c
}

func withPassOf(holder, c client) client {
	c.jar = holder.jar
	return c
}

var shapes = []struct {
	name string
	send shape
}{
	{"own links, disallowed", func(c client, _ []client, i int) { c.open(disallowed(i)) }},
	{"own links, allowed", func(c client, _ []client, i int) { c.open(allowed(i)) }},
	{"forged fetch", func(c client, _ []client, i int) { c.send("empty", disallowed(i), "") }},
	{"python-requests", func(c client, _ []client, i int) { as(python, c).send("", disallowed(i), "") }},
	{"a press each", func(c client, _ []client, i int) { c.press(disallowed(i)) }},
	{"one pass", func(c client, old []client, i int) { withPassOf(old[0], c).open(disallowed(i)) }},
	{"twenty passes", func(c client, old []client, i int) { withPassOf(old[i%len(old)], c).open(disallowed(i)) }},
	{"tickets", func(c client, _ []client, i int) { withPassOf(client{}, c).press(disallowed(i)) }},
	{"forged images", func(c client, _ []client, i int) { c.send("image", allowed(i), "") }},
	{"forms", func(c client, _ []client, i int) { c.send("document", disallowed(i), "q=x") }},
	{"false Googlebot", func(c client, _ []client, i int) { as(googlebot, c).send("", allowed(i), "") }},
	{"false git", func(c client, _ []client, i int) { as(git, c).send("", allowed(i), "") }},
}

// flood is one run, and what happened in it to everybody else.
type flood struct {
	site string

	mu                            sync.Mutex
	pages                         []time.Duration // of those who are in
	peopleFailed, programsFailed  int
	longestEntry                  time.Duration
	mostPresses, mostReloads, all int
}

// visit gets a page as a person would. It presses the button once, and a newcomer also reloads once.
func (f *flood) visit(c client, target string, isNew bool) {
	start := time.Now()
	var presses, reloads int
	got := c.open(target)
	if got.hasButton {
		presses++
		got = c.press(target)
	}
	if got.status != http.StatusOK && isNew {
		reloads++
		got = c.open(cmp.Or(got.target, target))
	}
	took := time.Since(start)
	failed := got.status != http.StatusOK || c.send("style", "/style.css", "").status != http.StatusOK

	f.mu.Lock()
	defer f.mu.Unlock()
	f.all++
	if failed {
		f.peopleFailed++
	}
	if isNew {
		f.longestEntry, f.mostPresses, f.mostReloads = max(f.longestEntry, took), max(f.mostPresses, presses), max(f.mostReloads, reloads)
	} else {
		f.pages = append(f.pages, took)
	}
}

// browse opens a disallowed and an allowed page in turn, and reads each for a second or so.
func (f *flood) browse(ctx context.Context, person int) {
	c := newClient(f.site, chrome)
	for i := 0; ctx.Err() == nil; i++ {
		f.visit(c, []string{disallowed(i), allowed(i)}[i%2], i == 0)
		time.Sleep(time.Second + time.Duration(person)*70*time.Millisecond)
	}
}

func (f *flood) call(ctx context.Context, userAgent, target string) {
	for c := newClient(f.site, userAgent); ctx.Err() == nil; time.Sleep(time.Second) {
		if c.send("", target, "").status != http.StatusOK {
			f.mu.Lock()
			f.programsFailed++
			f.mu.Unlock()
		}
	}
}

func (f *flood) run(send shape) {
	const calm = 5 * time.Second
	var old []client
	for range 20 {
		c := newClient(f.site, chrome)
		c.press("/style.css")
		old = append(old, c)
	}

	ctx, stop := context.WithCancel(context.Background())
	var everybody sync.WaitGroup
	for person := range 8 {
		everybody.Go(func() {
			arrives := time.Duration(person) * 300 * time.Millisecond
			if person >= 4 {
				arrives = calm + *floodFor*time.Duration(person-3)/7
			}
			time.Sleep(arrives)
			f.browse(ctx, person)
		})
	}
	everybody.Go(func() { f.call(ctx, git, "/git/info/refs") })
	everybody.Go(func() { f.call(ctx, python, "/api/issues") })
	everybody.Go(func() { f.call(ctx, googlebot, allowed(0)) })
	time.Sleep(calm)
	f.mu.Lock()
	f.pages = nil
	f.mu.Unlock()

	start := time.Now()
	for i := range int(floodFor.Seconds() * floodRate) {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / floodRate)))
		everybody.Go(func() { send(newClient(f.site, chrome), old, i) })
	}
	stop()
	everybody.Wait()
}

// BenchmarkFlood prints a row for each shape of flood, and fails where capacity does not keep its promises. Run it with -benchtime 1x.
func BenchmarkFlood(b *testing.B) {
	caddy := caddyBinary(b)
	fmt.Fprintln(os.Stderr, "| flood | people's pages that failed | programs' calls that failed | 90th percentile | slowest newcomer | most at once |")
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			application := new(model)
			backend := httptest.NewServer(application)
			b.Cleanup(backend.Close) // after Caddy has ended
			upstream, _ := url.Parse(backend.URL)
			directives := "robots_enforce {\n" + strings.ReplaceAll(*floodOptions, ",", "\n") + "\n}\n reverse_proxy " + upstream.Host
			f := &flood{site: startCaddy(b, caddy, b.TempDir(), behindProxy, directives)}

			newClient(f.site, googlebot).send("", "/", "") // brings robots.txt in
			start := time.Now()
			newClient(f.site, chrome).open(disallowed(0))
			alone := time.Since(start)
			f.run(s.send)

			slices.Sort(f.pages)
			ratio := float64(f.pages[len(f.pages)*9/10]) / float64(alone)
			fmt.Fprintf(os.Stderr, "| %s | %d of %d | %d | %.1f× | %.1f s, %d press, %d reload | %d |\n", s.name, f.peopleFailed, f.all,
				f.programsFailed, ratio, f.longestEntry.Seconds(), f.mostPresses, f.mostReloads, application.most.Load())
			if f.peopleFailed+f.programsFailed > 0 || application.most.Load() > maxAtOnce {
				b.Error("somebody failed, or the application had too much to do")
			}
		})
	}
}
