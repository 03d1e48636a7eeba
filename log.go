package robotsenforce

import (
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/record"
)

// record tells the logs, the placeholders and the metrics what was done with a request.
func (h *Handler) record(req *judgedRequest, action Action) {
	if req.Answer == engine.Page { // a refusal hides that from the audit
		req.markAccessLog("robots_answer", "page")
	}
	if req.verdict.Action == engine.Ask {
		h.recordChallenge(req, metrics.Asked)
	}
	switch {
	case req.verdict.IsViolation():
		h.recordViolation(req, action)
	case req.verdict.Action == engine.Pass:
		h.recordPass(req)
	}
}

func (h *Handler) recordViolation(req *judgedRequest, action Action) {
	violation := &record.Violation{Subject: req.subject(), Action: string(action)}
	if entry := h.log.Check(zapcore.WarnLevel, "robots violation"); entry != nil {
		entry.Write(zap.Inline(violation))
	}
	replacerOf(req.http).Map(violation.Placeholder)
	h.app.metrics.Refused(violation)
	h.activity.Count(activity.Refused)
	h.noteProgram(req)

	// The mark lets an audit of both logs count the request once.
	mark := req.verdict.Reason.String()
	if req.verdict.Grace {
		mark = "grace"
	}
	req.markAccessLog("robots_violation", mark)
	if req.verdict.Group != "" {
		group, rule, line := violation.Rule()
		req.markAccessLog("robots_group", group)
		req.markAccessLog("robots_rule", rule)
		req.addToAccessLog(zap.Int("robots_line", line))
	}
}

func (h *Handler) recordChallenge(req *judgedRequest, result metrics.ChallengeResult) {
	event := activity.Asked
	if result == metrics.Pressed {
		event = activity.Pressed
	}
	h.activity.Count(event)
	h.app.metrics.Challenged(result)
	req.markAccessLog("robots_challenge", string(result))
}

func (h *Handler) recordPass(req *judgedRequest) {
	h.activity.Serve(req.Client.Kind)
	if why := req.verdict.Passed(); why != "" {
		h.app.metrics.PassedDisallowed(why)
		req.markAccessLog("robots_passed", why)
	}
	if req.Client.Kind == agent.Browser {
		return
	}
	if entry := h.log.Check(zapcore.DebugLevel, "request passed"); entry != nil {
		entry.Write(zap.Inline(req.subject()), zap.String("why", req.verdict.WhyItPasses()))
	}
}

// noteProgram lets status show a program that did not get its answer.
func (h *Handler) noteProgram(req *judgedRequest) {
	if req.Client.Kind != agent.Browser {
		h.activity.RefusedProgram(req.Client, req.Target)
	}
}

func (req *judgedRequest) subject() record.Subject {
	return record.Subject{Request: &req.Request, Verdict: &req.verdict}
}

func (req *judgedRequest) markAccessLog(name, value string) {
	req.addToAccessLog(zap.String(name, value))
}

func (req *judgedRequest) addToAccessLog(field zap.Field) {
	if extra, ok := req.http.Context().Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
		extra.Set(field)
	}
}
