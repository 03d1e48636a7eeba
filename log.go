package robotsenforce

import (
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/record"
)

// record tells the logs, the placeholders and the metrics what was done with a request.
func (h *Handler) record(v *visit, action Action) {
	if v.Answer == engine.Page { // a refusal hides that from the audit
		v.markAccessLog("robots_answer", "page")
	}
	if v.verdict.Action == engine.Ask {
		h.recordChallenge(v, metrics.Asked)
	}
	switch {
	case v.verdict.IsViolation():
		h.recordViolation(v, action)
	case v.verdict.Action == engine.Pass:
		h.recordPass(v)
	}
}

func (h *Handler) recordViolation(v *visit, action Action) {
	violation := &record.Violation{Subject: v.subject(), Action: string(action)}
	if entry := h.log.Check(zapcore.WarnLevel, "robots violation"); entry != nil {
		entry.Write(zap.Inline(violation))
	}
	replacerOf(v.http).Map(violation.Placeholder)
	h.app.metrics.Refused(violation)
	h.activity.Count(activity.Refused)
	h.noteProgram(v)

	// The mark lets an audit of both logs count the request once.
	mark := v.verdict.Reason.String()
	if v.verdict.Grace {
		mark = "grace"
	}
	v.markAccessLog("robots_violation", mark)
	if v.verdict.Group != "" {
		group, rule, line := violation.Rule()
		v.markAccessLog("robots_group", group)
		v.markAccessLog("robots_rule", rule)
		v.addToAccessLog(zap.Int("robots_line", line))
	}
}

func (h *Handler) recordChallenge(v *visit, result metrics.ChallengeResult) {
	event := activity.Asked
	if result == metrics.Pressed {
		event = activity.Pressed
	}
	h.activity.Count(event)
	h.app.metrics.Challenged(result)
	v.markAccessLog("robots_challenge", string(result))
}

func (h *Handler) recordPass(v *visit) {
	h.activity.Serve(v.Client.Kind)
	if why := v.verdict.Passed(); why != "" {
		h.app.metrics.PassedDisallowed(why)
		v.markAccessLog("robots_passed", why)
	}
	if v.Client.Kind == agent.Browser {
		return
	}
	if entry := h.log.Check(zapcore.DebugLevel, "request passed"); entry != nil {
		entry.Write(zap.Inline(v.subject()), zap.String("why", v.verdict.WhyItPasses()))
	}
}

// noteProgram lets status show a program that did not get its answer.
func (h *Handler) noteProgram(v *visit) {
	if v.Client.Kind != agent.Browser {
		h.activity.RefusedProgram(v.Client, v.Target)
	}
}

func (v *visit) subject() record.Subject {
	return record.Subject{Request: &v.Request, Verdict: &v.verdict}
}

func (v *visit) markAccessLog(name, value string) { v.addToAccessLog(zap.String(name, value)) }

func (v *visit) addToAccessLog(field zap.Field) {
	if extra, ok := v.http.Context().Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
		extra.Set(field)
	}
}
