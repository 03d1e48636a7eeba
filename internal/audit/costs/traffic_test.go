package costs

import (
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const origin = "https://site.example"

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// A site is the forms of its URLs. In a form, {name} stands for a random value, and [text] is there half of the time.
type site struct {
	name             string
	content, endless []string
	values           map[string][]string // beside those that every site has
	preset           string              // that the log shows
}

var (
	nouns = strings.Fields("apple river stone cloud maple tiger ocean piano lemon cedar amber delta frost grape harbor island " +
		"jungle kettle lantern meadow nickel orchid pepper quartz rocket saddle tunnel velvet walnut yarrow")
	folders = strings.Fields("src lib docs cmd internal test web util")
)

type generator struct {
	testkit.Random
	site
	isEndless map[string]bool // of each URL that it has made
}

func newGenerator(seed int, s site) generator {
	return generator{testkit.NewRandom(uint64(seed)), s, map[string]bool{}}
}

func (g generator) url(forms []string) string {
	form := g.Pick(forms...)
	target := g.expand(form)
	g.isEndless[parseURL(target).target] = slices.Contains(g.endless, form)
	return target
}

// noIndex answers as the site would if its endless pages said noindex. Like the audit, it stops after 98 requests.
func (g generator) noIndex() func(string) Answer {
	left := 98
	return func(target string) Answer {
		if left--; left < 0 {
			return Answer{}
		}
		return Answer{Outcome: Page, NoIndex: g.isEndless[target]}
	}
}

func (g generator) expand(form string) string {
	i := strings.IndexAny(form, "{[")
	if i < 0 {
		return form
	}
	if form[i] == '[' {
		optional, rest, _ := strings.Cut(form[i+1:], "]")
		return form[:i] + g.expand(g.Pick("", optional)+rest)
	}
	name, rest, _ := strings.Cut(form[i+1:], "}")
	return form[:i] + g.value(name) + g.expand(rest)
}

// skewed returns a number below n, and the small ones more often.
func (g generator) skewed(n int) int { return int(float64(n) * g.Float64() * g.Float64()) }

func (g generator) value(name string) string {
	if values := g.values[name]; values != nil {
		return g.expand(values[g.skewed(len(values))])
	}
	if from, to, _ := strings.Cut(name, "-"); isNumber(from) {
		low, _ := strconv.Atoi(from)
		high, _ := strconv.Atoi(to)
		return fmt.Sprintf("%0*d", len(from), low+g.IntN(high-low+1))
	}
	switch name {
	case "sha":
		return fmt.Sprintf("%016x%016x%08x", g.Uint64(), g.Uint64(), g.Uint32())
	case "md5":
		return g.value("sha")[:32]
	case "short":
		return g.value("sha")[:10]
	case "word":
		return g.Pick(nouns...)
	case "slug":
		return g.expand("{word}-{word}[-{word}]")
	case "dir":
		return g.Pick(folders...)
	case "file":
		return g.expand("[{dir}/][{dir}/]{word}.{go|c|md|js}")
	}
	return g.Pick(strings.Split(name, "|")...)
}

// traffic says who visits a site.
type traffic struct {
	name             string
	people, scrapers int // visits, and requests
	assets           int // that a scraper loads with each page
	addresses        int // of the scrapers; 0 for a new one each time
	bot              string
	sameOrigin       bool
	failing          bool // the application answers most of the flood with 502, or too late
	noDurations      bool
	noAssets         bool // they come from a CDN
	noReferers       bool // the site's policy hides them on its own links
	onlyContent      bool
	onlyEndless      bool
}

var assets = []string{"/assets/site.css", "/assets/site.js", "/assets/logo.png"}

// log returns a day of requests.
func (g generator) log(t traffic) []Request {
	var log []Request
	add := func(r Request, assetCount int) {
		r.Asset = path.Ext(urlpath.Path(r.Target)) == ".js" // as in a log without content types
		if t.noDurations {
			r.Duration = 0
		}
		log = append(log, r)
		for _, asset := range assets[:assetCount] {
			if !t.noAssets {
				log = append(log, Request{
					Time: r.Time, Address: r.Address, UserAgent: r.UserAgent, Bot: r.Bot,
					Target: asset, Referer: origin + r.Target, Status: http.StatusOK, Traits: Traits{Asset: true, SameOrigin: true},
				})
			}
		}
	}
	request := func(address int, forms []string, took time.Duration) Request {
		return Request{
			Time:    start.Add(time.Duration(g.Int64N(int64(24 * time.Hour)))),
			Address: netip.AddrFrom4([4]byte{10, byte(address >> 16), byte(address >> 8), byte(address)}),
			Target:  g.url(forms), UserAgent: "Chrome", Status: http.StatusOK, Bytes: 20_000, Duration: took,
		}
	}

	for i := range t.people {
		r := request(i, g.content, 40*time.Millisecond)
		r.Referer = g.Pick("https://www.google.com/", "https://duckduckgo.com/", "https://news.example/", "")
		add(r, len(assets))
		for range g.skewed(8) {
			r.Time, r.Referer, r.SameOrigin = r.Time.Add(20*time.Second), origin+r.Target, true
			if t.noReferers {
				r.Referer = ""
			}
			r.Target = g.url(g.content)
			if g.endless != nil && g.IntN(5) == 0 {
				r.Target = g.url(g.endless)
			}
			add(r, 0)
		}
	}
	for range t.people {
		r := request(1<<23, g.content, 40*time.Millisecond)
		r.Bot, r.SearchEngine = "Googlebot", true
		add(r, 0)
	}
	for i := range t.scrapers {
		if t.addresses > 0 {
			i %= t.addresses
		}
		r := request(1<<22+i, g.content, 40*time.Millisecond)
		if g.endless != nil && !t.onlyContent && (t.onlyEndless || g.IntN(10) > 0) {
			r = request(1<<22+i, g.endless, time.Duration(200+g.IntN(2000))*time.Millisecond)
		}
		r.Bot = t.bot
		switch {
		case g.IntN(10) == 0:
			r.Referer = "https://www.google.com/"
		case t.sameOrigin:
			r.Referer, r.SameOrigin = origin+g.url(g.content), true
		}
		if t.failing && g.IntN(20) > 0 {
			r.Status, r.Duration = http.StatusBadGateway, time.Millisecond
			if g.IntN(2) == 0 {
				r.Status, r.Duration = 499, 10*time.Second
			}
		}
		add(r, t.assets)
	}
	slices.SortStableFunc(log, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return log
}

func analyze(log []Request, ask func(string) Answer) *Result {
	tally := NewTally()
	for i := range log {
		tally.Add(&log[i])
	}
	return tally.Analyze(ask)
}
