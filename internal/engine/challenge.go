package engine

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"

// byChallenge asks a browser to press the button before it gets a disallowed page.
// Headers decide only who is asked, and never who is refused.
func (e *Engine) byChallenge(v *visit, file *source.Copy, verdict Verdict) Verdict {
	if e.Challenge == AskNever || !v.isRead() || v.hasPressed() || !starDisallows(file, v.Target) {
		return verdict
	}
	verdict.Ruling = e.Policy.Rule(file.Version, v.query(true))

	when := e.whenToAsk(v)
	if when == askNever {
		return verdict
	}
	if when == askIfPage && v.Answer != Page {
		verdict.UnlessPage = v.Answer == Unseen
		return verdict
	}

	verdict.Excuse = NoExcuse
	verdict.Action = Ask
	if v.isPrefetch() {
		verdict.Action = Decline
	}
	return verdict
}

func (v *visit) hasPressed() bool { return v.ShowsPages() && v.Proof == Pressed }

func starDisallows(file *source.Copy, target string) bool {
	return file != nil && file.Location != target && file.StarDisallows(target)
}

// asking is when a browser is asked.
type asking uint8

const (
	askNever asking = iota
	askIfPage
	askNow
)

// whenToAsk tells the first page of a visit from what the site's own pages ask for.
func (e *Engine) whenToAsk(v *visit) asking {
	trustsOwnLinks := e.Challenge != AskAlways && v.Proof != BadTicket

	switch v.fetchDest() {
	case "document":
		return askUnless(trustsOwnLinks && v.fetchSite() == "same-origin")
	case "image", "style", "script", "font", "audio", "video", "track":
		return askIfPage
	case "":
		return v.whenToAskWithoutFetchHeaders(trustsOwnLinks)
	}
	return askNever // a fetch, a frame or a worker, which nobody could press a button for
}

func (v *visit) whenToAskWithoutFetchHeaders(trustsOwnLinks bool) asking {
	switch {
	case v.acceptsResource(), v.isWebSocket():
		return askIfPage
	case v.acceptsHTML():
		return askUnless(trustsOwnLinks && v.hasOwnReferrer() && !v.lacksFetchHeaders())
	case v.hasLanguage():
		return askNever // a script's fetch over plain HTTP
	case v.claimsChromeOrFirefox(), !v.hasOwnReferrer():
		return askNow
	case trustsOwnLinks:
		return askNever
	}
	return askIfPage // a small browser, whose links and images look alike
}

func askUnless(passes bool) asking {
	if passes {
		return askNever
	}
	return askNow
}
