package engine

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"

// byChallenge asks a browser to press the button before it gets a disallowed page.
// Headers decide only who is asked, and never who is refused.
func (e *Engine) byChallenge(req *checkedRequest, file *source.Copy, verdict Verdict) Verdict {
	if e.Challenge == AskNever || !req.isRead() || !starDisallows(file, req.Target) {
		return verdict
	}
	verdict.Ruling = e.Policy.Rule(file.Version, req.query(true))
	verdict.Excuse = e.excuseFromChallenge(req)
	if verdict.Excuse == NoPage && req.Answer == Page {
		verdict.Excuse = NoExcuse
	}

	switch {
	case verdict.Excuse == NoPage:
		verdict.UnlessPage = req.Answer == Unseen
	case verdict.Excuse == NoExcuse && req.isPrefetch():
		verdict.Action = Decline
	case verdict.Excuse == NoExcuse:
		verdict.Action = Ask
	}
	return verdict
}

func starDisallows(file *source.Copy, target string) bool {
	return file != nil && file.StarDisallows(target)
}

// excuseFromChallenge tells the first page of a visit, which has NoExcuse, from what the site's own pages ask for.
// NoPage is for a request that may be for a file. It costs the site an answer, so a plain scraper does not get it.
func (e *Engine) excuseFromChallenge(req *checkedRequest) Excuse {
	trustsOwnLinks := e.Challenge != AskAlways && req.Proof != BadTicket
	switch {
	case req.hasPressed():
		return HasPass
	case req.isAsset():
		return NoPage
	case req.fetchDest() == "document":
		return excuseIf(trustsOwnLinks && req.fetchSite() == "same-origin", OwnLink)
	case req.fetchDest() != "":
		return PartOfPage // a fetch, a frame or a worker, which nobody could press a button for
	}
	return req.excuseWithoutFetchHeaders(trustsOwnLinks)
}

func (req *checkedRequest) excuseWithoutFetchHeaders(trustsOwnLinks bool) Excuse {
	switch {
	case req.isWebSocket(), req.acceptsFeed():
		return NoPage
	case req.lacksFetchHeaders():
		return excuseIf(!req.acceptsHTML() && (req.hasLanguage() || req.namesFile()), NoPage)
	case req.Origin.HTTPS && req.claimsCurrentSafari():
		return excuseIf(req.hasLanguage() || req.namesFile(), NoPage) // Safari's own downloads, and Homebrew's
	case req.acceptsHTML():
		return excuseIf(trustsOwnLinks && req.hasOwnReferrer(), OwnLink)
	case req.hasLanguage():
		return PartOfPage // a script's fetch over plain HTTP, or in an old browser
	case req.claimsChromeOrFirefox(), !req.hasOwnReferrer():
		return excuseIf(req.namesFile(), NoPage)
	case trustsOwnLinks:
		return OwnLink
	}
	return NoPage // a small browser, whose links and images look alike
}

func excuseIf(holds bool, excuse Excuse) Excuse {
	if holds {
		return excuse
	}
	return NoExcuse
}
