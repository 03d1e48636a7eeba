package process

import (
	"slices"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Log returns a logger for what outlives a config, and with it that config's log files.
func Log(name string) *zap.Logger { return zap.New(relay{}).Named(name) }

// relay is a zapcore.Core that writes wherever the newest config does.
type relay struct{ fields []zapcore.Field }

func (r relay) core() zapcore.Core {
	mu.Lock()
	defer mu.Unlock()
	if len(configs) == 0 {
		return caddy.Log().Core().With(r.fields)
	}
	return configs[len(configs)-1].log.Core().With(r.fields)
}

func (r relay) With(fields []zapcore.Field) zapcore.Core {
	return relay{slices.Concat(r.fields, fields)}
}

func (r relay) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return r.core().Check(e, checked)
}

func (r relay) Write(e zapcore.Entry, fields []zapcore.Field) error { return r.core().Write(e, fields) }
func (r relay) Enabled(zapcore.Level) bool                          { return true }
func (r relay) Sync() error                                         { return nil }
