package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

var (
	//go:embed page/*.html
	templates embed.FS
	//go:embed page/page.css
	pageCSS template.CSS
	//go:embed page/page.js
	pageJS template.JS
)

const pageBars = 120

// pageData is what the templates use beside the report's own fields and methods.
type pageData struct {
	*Report
	NoAdvice, ProposedHint, SuggestedHint, BlockHint, SuspectsHint, NotRefusedHint, GraceHint, BehavedHint string
	Offenders, NotRefused, InGrace, Behaved, Detailed                                                      []Bot

	Chart       *chart // nil without violations
	LoadChart   *loadChart
	TopCosts    []Cost
	File        []fileLine
	FileChanged bool

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// WriteHTML writes the report as one page that needs nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	ids := map[string]int{}
	for i, b := range r.Bots {
		ids[b.id()] = i
	}
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"text":     printable.String,
		"readable": wording.Readable,
		"comma":    wording.Comma[int64],
		"count":    wording.Comma[int],
		"plural":   wording.Plural[int64],
		"code":     printableCode,
		"percent":  wording.Percent,
		"duration": duration,
		"time":     r.Time,
		"bytes":    func(n int64) string { return humanize.Bytes(uint64(n)) },
		"senders":  func() []string { return senderNames[:] },
		"length":   func(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) },
		"minute":   minute,
		"top":      TopValue,
		"id":       func(b Bot) int { return ids[b.id()] },
		"share":    (*Traffic).share,
		"taken":    (*Traffic).taken,
		"fetched":  (*Traffic).fetched,
	}).ParseFS(templates, "page/*.html")
	if err != nil {
		return err
	}
	return page.Execute(w, r.pageData())
}

func (b Bot) id() string { return b.Kind.String() + " " + b.Label() }

func (r *Report) pageData() pageData {
	scriptHash := sha256.Sum256([]byte(pageJS))
	d := pageData{
		Report: r, Chart: r.chart(), LoadChart: r.loadChart(pageBars), TopCosts: wording.Head(r.Costs, tableFamilies), File: r.File.lines(),
		NoAdvice: noAdvice, ProposedHint: proposedHint, SuggestedHint: suggestedHint, BlockHint: blockHint, SuspectsHint: suspectsHint, NotRefusedHint: notRefusedHint, GraceHint: graceHint, BehavedHint: behavedHint,
		Offenders: r.botsIn(misbehaved), NotRefused: r.botsIn(notRefused), InGrace: r.botsIn(inGrace), Behaved: r.botsIn(behaved),
		Style: pageCSS, Script: pageJS, ScriptHash: base64.StdEncoding.EncodeToString(scriptHash[:]),
	}
	d.Detailed = slices.Concat(d.Offenders, r.botsIn(maybePerson), d.NotRefused, d.InGrace, d.Behaved)
	d.FileChanged = slices.ContainsFunc(d.File, func(l fileLine) bool { return l.Repaired || l.OwnNumber == 0 })
	return d
}
