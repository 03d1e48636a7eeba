package engine

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"

// byChallenge asks a browser to press the button before it gets a disallowed page.
// Headers decide only who is asked, and never who is refused.
func (e *Engine) byChallenge(v *checkedRequest, file *source.Copy, verdict Verdict) Verdict {
	if e.Challenge == AskNever || !v.isRead() || !starDisallows(file, v.Target) {
		return verdict
	}
	verdict.Ruling = e.Policy.Rule(file.Version, v.query(true))
	verdict.Excuse = e.excuseFromChallenge(v)
	if verdict.Excuse == NoPage && v.Answer == Page {
		verdict.Excuse = NoExcuse
	}

	switch {
	case verdict.Excuse == NoPage:
		verdict.UnlessPage = v.Answer == Unseen
	case verdict.Excuse == NoExcuse && v.isPrefetch():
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
func (e *Engine) excuseFromChallenge(v *checkedRequest) Excuse {
	trustsOwnLinks := e.Challenge != AskAlways && v.Proof != BadTicket
	switch {
	case v.hasPressed():
		return HasPass
	case v.isAsset():
		return NoPage
	case v.fetchDest() == "document":
		return excuseIf(trustsOwnLinks && v.fetchSite() == "same-origin", OwnLink)
	case v.fetchDest() != "":
		return PartOfPage // a fetch, a frame or a worker, which nobody could press a button for
	}
	return v.excuseWithoutFetchHeaders(trustsOwnLinks)
}

func (v *checkedRequest) excuseWithoutFetchHeaders(trustsOwnLinks bool) Excuse {
	switch {
	case v.isWebSocket(), v.acceptsFeed():
		return NoPage
	case v.lacksFetchHeaders():
		return excuseIf(!v.acceptsHTML() && (v.hasLanguage() || v.namesFile()), NoPage)
	case v.Origin.HTTPS && v.claimsCurrentSafari():
		return excuseIf(v.hasLanguage() || v.namesFile(), NoPage) // Safari's own downloads, and Homebrew's
	case v.acceptsHTML():
		return excuseIf(trustsOwnLinks && v.hasOwnReferrer(), OwnLink)
	case v.hasLanguage():
		return PartOfPage // a script's fetch over plain HTTP, or in an old browser
	case v.claimsChromeOrFirefox(), !v.hasOwnReferrer():
		return excuseIf(v.namesFile(), NoPage)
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
