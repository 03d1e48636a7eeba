// Package probe asks a site what its pages say to search engines.
//
// It sends few requests, one at a time, and only to the origin that it was given.
package probe

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

const (
	userAgent   = "caddy-robots-audit/1.0"
	maxRequests = 100
	maxBody     = 4 << 20
	maxHops     = 5 // for redirects, and for asking a busy site again

	timeout   = 20 * time.Second
	busyPause = 2 * time.Second
	// patience is how long all failed requests may take. With the last one's timeout, that is under a minute.
	patience = 30 * time.Second
)

// A Site is asked for its robots.txt first, and then for pages. It is not safe for concurrent use.
type Site struct {
	front    *url.URL
	client   *http.Client
	progress io.Writer

	requests int
	patience time.Duration // that is left
	pause    time.Duration

	frontPage  *response // nil until it is asked for
	warnings   wording.Sentences
	hasStopped bool
}

// New takes the address of a site's front page. It writes a line to progress for each request.
func New(address string, progress io.Writer) (*Site, error) {
	front, err := url.Parse(address)
	if err != nil || front.Host == "" || (front.Scheme != "http" && front.Scheme != "https") {
		return nil, errors.New("write the site's address, such as https://example.com")
	}
	client := &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Site{front: front, client: client, progress: progress, patience: patience, pause: busyPause}, nil
}

// Warnings says why there may be less evidence than the site could give.
func (s *Site) Warnings() []string { return s.warnings }

func (s *Site) stop(format string, args ...any) {
	s.warnings.Add(!s.hasStopped, format+" Rules that the site has not confirmed are only suggested.", args...)
	s.hasStopped = true
}

// Robots returns the site's robots.txt, which is empty if it has none. After an error, the site is asked for nothing else.
func (s *Site) Robots() ([]byte, error) {
	resp, err := s.get("/robots.txt", true)
	switch {
	case err != nil:
	case resp.StatusCode == http.StatusOK:
		return resp.body, nil
	case resp.StatusCode/100 == 4 && !resp.isBusy():
		return nil, nil
	default:
		err = errors.New(resp.String())
	}
	s.stop("The site did not give its robots.txt (%v).", err)
	return nil, err
}

// Ask fetches a page. It follows no redirect, since the page at its end says nothing of this one.
func (s *Site) Ask(target string) costs.Answer {
	if s.frontPage == nil {
		s.checkFront()
	}
	resp, err := s.get(target, false)
	if err != nil {
		return costs.Answer{}
	}
	return resp.answer(s.frontPage)
}

// checkFront makes sure that the site's noindex means something.
func (s *Site) checkFront() {
	resp, err := s.get(s.front.RequestURI(), true)
	s.frontPage = resp
	switch {
	case err != nil:
		s.stop("The front page did not answer (%v).", err)
	case resp.StatusCode != http.StatusOK:
		s.stop("The front page answered %v. Give --site the address of a page that is in search.", resp)
	case resp.noIndex:
		s.stop("The front page says noindex too, so that word proves nothing on this site.")
	}
}

// get asks again while the site is busy, and may follow redirects within the origin.
func (s *Site) get(target string, follows bool) (resp *response, err error) {
	for range maxHops {
		if s.requests == maxRequests {
			s.stop("The audit has sent all its %d requests.", maxRequests)
		}
		if s.patience <= 0 {
			s.stop("Too many requests to the site failed.")
		}
		if s.hasStopped || !strings.HasPrefix(target, "/") {
			return nil, errors.New("not asked")
		}
		s.requests++
		fmt.Fprintf(s.progress, "Asking the site (%d of at most %d): %s ", s.requests, maxRequests, wording.Readable(wording.Shorten(target, 80)))
		start := time.Now()
		resp, err = s.fetch(target)
		if err != nil {
			fmt.Fprintln(s.progress, "->", printable.String(err.Error()))
			s.patience -= time.Since(start)
			return nil, err
		}
		fmt.Fprintln(s.progress, "->", printable.String(resp.String()))
		if resp.isBusy() {
			time.Sleep(s.pause)
		}
		if resp.StatusCode != http.StatusOK {
			s.patience -= time.Since(start)
		}
		next, err := resp.Location()
		if follows && resp.StatusCode/100 == 3 && err == nil && next.Scheme == s.front.Scheme && strings.EqualFold(next.Host, s.front.Host) {
			target = next.RequestURI()
		} else if !resp.isBusy() {
			break
		}
	}
	return resp, nil
}

func (s *Site) fetch(target string) (*response, error) {
	origin := url.URL{Scheme: s.front.Scheme, User: s.front.User, Host: s.front.Host}
	req, err := http.NewRequest(http.MethodGet, origin.String()+target, nil)
	if err != nil {
		return nil, errors.New("not a valid URL")
	}
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Accept", "text/html,*/*;q=0.8")
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBody))
	if err != nil {
		return nil, fmt.Errorf("the answer is cut off, or longer than %d MiB", maxBody>>20)
	}
	return newResponse(resp, body), nil
}
