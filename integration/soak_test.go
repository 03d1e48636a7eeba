//go:build linux

package integration

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var soakFor = flag.Duration("soak", 2*time.Second, "how long TestSoak runs")

type usage struct{ goroutines, descriptors, heapKiB int }

func measureUsage() usage {
	heap := liveHeap()
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return usage{runtime.NumGoroutine(), len(descriptors), heap >> 10}
}

// soak is mixed traffic against every option, while the config and the file keep changing.
type soak struct {
	*application
	directive string

	requests, refusals, held, presses, reloads atomic.Int64
	// dropped counts requests that got no answer, which Caddy's change of listeners can cause.
	dropped atomic.Int64
}

func TestSoak(t *testing.T) {
	testkit.Slow(t)
	s := &soak{application: newApplication(t)}
	s.forgetful = true
	s.write("robots.txt", privateRules)
	s.directive = strings.TrimSuffix(everyOption(t), "}") + "tarpit {\n duration 3s\n interval 100ms\n max_conns 50\n }\n" +
		"grace 1s\n challenge\n pages_only\n capacity\n store redis " + testkit.StartRedis(t).URL() + "\n}"

	// The cache of User-Agents lives as long as the process, so it is filled first.
	for i, identifier := 0, agent.NewIdentifier(nil); i < 50_000; i++ {
		identifier.Identify(fmt.Sprintf("%s Edg/140.0.%d.0", chrome, i))
	}
	s.run(time.Second)
	before := s.settle()
	s.run(*soakFor)
	running := measureUsage()
	after := s.settle()

	records := s.countRecords()
	t.Logf("%d requests, %d refusals, %d held, %d presses, %d records, %d dropped, %d reloads; before %+v, running %+v, after %+v",
		s.requests.Load(), s.refusals.Load(), s.held.Load(), s.presses.Load(), records, s.dropped.Load(), s.reloads.Load(), before, running, after)
	if records < s.refusals.Load() || records > s.refusals.Load()+s.dropped.Load() {
		t.Error("the records do not match the refusals")
	}
	if s.held.Load() == 0 || s.presses.Load() == 0 {
		t.Error("nothing was held, or nobody was asked")
	}
	if after.goroutines > before.goroutines || after.descriptors > before.descriptors || after.heapKiB > before.heapKiB+2048 {
		t.Error("something was not given back")
	}
}

// soakSites is how many sites with a file of their own stand beside the one that takes any host.
const soakSites = 200

// reload shortens the proxy's keep-alive, whose stopped timers would hold old configs for two minutes.
func (s *soak) reload(directive string) {
	sites := "http://:PORT {\n log\n" + directive + "\n reverse_proxy BACKEND {\n transport http {\n keepalive 1s\n }\n }\n}\n"
	for i := range soakSites {
		withFile := strings.Replace(directive, "{\n", "{\n file DIR/robots.txt\n", 1)
		sites += fmt.Sprintf("http://site%d.test:PORT {\n%s\n header Content-Type text/html\n respond page\n}\n", i, withFile)
	}
	s.load(behindProxy, sites)
}

// settle reloads Caddy without the directive, and waits until nothing more is given back.
func (s *soak) settle() usage {
	s.reload("")
	s.client.CloseIdleConnections()
	s.backend.CloseClientConnections()
	for last := measureUsage(); ; {
		time.Sleep(500 * time.Millisecond)
		next := measureUsage()
		if next.goroutines >= last.goroutines && next.descriptors >= last.descriptors {
			return next
		}
		last = next
	}
}

func (s *soak) run(d time.Duration) {
	s.reload(s.directive)
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	var clients sync.WaitGroup
	for range 8 {
		random := testkit.NewRandom(uint64(s.requests.Add(1)))
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(4 * time.Millisecond) {
				s.visit(random, &clients)
			}
		})
	}
	for time.Sleep(min(d/4, 3*time.Second)); ctx.Err() == nil; time.Sleep(min(d/4, 3*time.Second)) {
		s.setRobots(fmt.Sprintf("%sDisallow: /v%d/\nCrawl-delay: 1\n", privateRules, s.reloads.Add(1)))
		s.reload(s.directive)
	}
	clients.Wait()
}

func (s *soak) visit(random testkit.Random, clients *sync.WaitGroup) {
	n := s.requests.Add(1)
	target := random.Pick("/", "/a", "/private/a", "//private/b", "/robots.txt", fmt.Sprintf("/v%d/", s.reloads.Load()))
	site := host(random.Pick("a.test", "b.test", fmt.Sprintf("h%d.test", n), fmt.Sprintf("site%d.test", n%soakSites)))
	if random.IntN(2) == 0 {
		address := fmt.Sprintf("2001:db8:%x:%x::1", 0x8000+n>>16, n&0xFFFF)
		s.visitAsPerson(fmt.Sprintf("%s Edg/141.0.%d.0", chrome, n), target, site, from(address), opening)
		return
	}

	userAgent := random.Pick(gptBot, googlebot, ahrefsBot, "curl/8", "", chrome, fmt.Sprintf("New%dBot/1.0", n))
	address := random.Pick("192.0.2.1", fmt.Sprintf("203.0.113.%d", n%200), fmt.Sprintf("11.%d.%d.%d", byte(n), byte(n>>8), byte(n>>16)))
	resp, err := s.client.Do(s.request(userAgent, random.Pick(target, target, target, "/trap"), site, from(address)))
	if err != nil {
		s.dropped.Add(1)
		return
	}
	// Being asked is no violation, and has no record.
	refused := resp.Header.Get("CDN-Cache-Control") != "" && resp.Header.Get("Content-Security-Policy") == ""
	if refused {
		s.refusals.Add(1)
	}
	if refused && resp.StatusCode == http.StatusOK {
		s.held.Add(1)
	}
	clients.Go(func() {
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
	})
}

// visitAsPerson must end at the page, after one press at most. It keeps no cookie.
func (s *soak) visitAsPerson(userAgent, target string, edits ...edit) {
	r, err := s.try(userAgent, target, edits...)
	if err == nil && strings.Contains(r.body, "<form") {
		s.presses.Add(1)
		r, err = s.try(userAgent, target, append(edits, press)...)
	}
	if err == nil && r.status == http.StatusSeeOther {
		r, err = s.try(userAgent, strings.TrimPrefix(r.header.Get("Location"), "/."), edits...)
	}
	if err != nil {
		s.dropped.Add(1)
	} else if r.status != http.StatusOK || r.header.Get("CDN-Cache-Control") != "" {
		s.tb.Errorf("a person at %s got %d", target, r.status)
	}
}

func (s *soak) countRecords() (records int64) {
	log, err := os.Open(filepath.Join(s.dir, "log"))
	testkit.Must(s.tb, err)
	defer log.Close()
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`"msg":"robots violation"`)) {
			records++
		}
	}
	testkit.Must(s.tb, lines.Err())
	return records
}
