//go:build linux

package forge_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	floodRate = 50 // requests a second
	people    = 8
)

// traffic is people who browse, a clone and a push, and perhaps a flood that lasts until they are all done.
type traffic struct {
	flood      bool
	floodFirst bool          // it is there before Caddy starts
	lead       time.Duration // of the flood, before people come
	views      int           // for each person, of allowed and costly pages in turn
	pause      time.Duration // between one person's pages
	patience   time.Duration // after which any client gives up
}

type outcome struct {
	clone, push gitRun

	mu       sync.Mutex      // guards the rest
	served   []time.Duration // how long each page took that a person got, with any press
	missed   []string        // the others, each with what came in its place
	presses  int
	scrapers map[int]int // by status, and 0 for no answer
}

func (tr traffic) run(t *testing.T, f *front, app application) *outcome {
	t.Helper()
	// The push has a clone of its own, so that it is tried even if the other fails.
	work := clone(t, f)
	work.write(t, "more.txt", notes)
	commitAll(t, work)
	reader := f.newHome(t)

	o := &outcome{scrapers: map[int]int{}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var scrapers, others sync.WaitGroup
	flood := func() { scrapers.Go(func() { tr.scrape(ctx, f, app, o) }) }
	switch {
	case tr.floodFirst:
		f.restart(func() { flood(); time.Sleep(time.Second) })
	case tr.flood:
		flood()
	}
	time.Sleep(tr.lead)
	for i := range people {
		jar, err := cookiejar.New(nil)
		testkit.Must(t, err)
		person := browser{&http.Client{Transport: f.client.Transport, Jar: jar}, fmt.Sprint("192.0.2.", i+1)}
		// Each page opens on time, even if the last one is still loading. So every run asks for the same.
		for view := range tr.views {
			page := app.allowed[(i+view)%len(app.allowed)]
			if view%2 == 1 {
				page = app.costly[i*tr.views+view]
			}
			others.Go(func() {
				time.Sleep(tr.pause*time.Duration(view) + tr.pause*time.Duration(i+1)/3)
				tr.view(ctx, person, page, o)
			})
		}
	}
	time.Sleep(3 * tr.pause)
	others.Go(func() { o.clone = timeGit(t, reader, tr.patience, "clone", app.remote) })
	o.push = timeGit(t, work, tr.patience, "push", app.remote, "HEAD:refs/heads/more")

	others.Wait()
	stop()
	scrapers.Wait()
	return o
}

// scrape asks for one costly page after another, each from a new network, until ctx ends.
func (tr traffic) scrape(ctx context.Context, f *front, app application, o *outcome) {
	var requests sync.WaitGroup
	defer requests.Wait()
	start := time.Now()
	for i := 0; ctx.Err() == nil; i++ {
		requests.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, tr.patience)
			defer cancel()
			scraper := browser{f.client, fmt.Sprintf("2001:db8:%x::1", i)}
			status, _ := scraper.open(ctx, app.costly[i%len(app.costly)], "")
			o.mu.Lock()
			defer o.mu.Unlock()
			o.scrapers[status]++
		})
		time.Sleep(time.Until(start.Add(time.Duration(i+1) * time.Second / floodRate)))
	}
}

// view opens a page as a person does, who presses the button if it comes, and never reloads.
func (tr traffic) view(ctx context.Context, person browser, page string, o *outcome) {
	ctx, cancel := context.WithTimeout(ctx, tr.patience)
	defer cancel()
	start := time.Now()
	status, body := person.open(ctx, page, "")
	pressed := strings.Contains(body, `name="robots_enforce"`)
	if pressed {
		status, _ = person.open(ctx, page, "robots_enforce=continue")
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if pressed {
		o.presses++
	}
	if status == http.StatusOK {
		o.served = append(o.served, time.Since(start))
	} else {
		o.missed = append(o.missed, fmt.Sprintf("%s %s: status %d after %s, pressed: %t", person.address, page, status, seconds(time.Since(start)), pressed))
	}
}

// browser sends what Chrome sends when it follows one of the site's own links. People and scrapers look the same.
type browser struct {
	client  *http.Client
	address string
}

// open gets a page, or posts a form to it. The status is 0 if no whole answer came.
func (b browser) open(ctx context.Context, page, form string) (status int, body string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+page, strings.NewReader(form))
	if err != nil {
		return 0, ""
	}
	request.Header = http.Header{
		"User-Agent": {chrome}, "Accept": {"text/html,*/*;q=0.8"}, "Accept-Language": {"en"}, "Referer": {site + "/"},
		"Sec-Fetch-Site": {"same-origin"}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Dest": {"document"}, "Sec-Fetch-User": {"?1"},
		"X-Forwarded-For": {b.address},
	}
	if form != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", site)
	}
	response, err := b.client.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, ""
	}
	return response.StatusCode, string(text)
}
