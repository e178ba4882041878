package render

import (
	"cmp"
	"time"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const mebibyte = 1 << 20

// Limits bounds one render. A zero field takes its default.
type Limits struct {
	// Objects is the most objects that a render may give.
	Objects int
	// TextBytes bounds the rendered text, and the objects as JSON with their aliases expanded.
	TextBytes int64
	Timeout   time.Duration
	// MemoryBytes applies only in a worker process.
	MemoryBytes int64
	// ChartBytes bounds a chart with its subcharts, unpacked.
	ChartBytes int64
}

// DefaultLimits returns the limits that apply when no flag is set.
func DefaultLimits() Limits {
	return Limits{
		Objects: 10_000, TextBytes: 32 * mebibyte, Timeout: 30 * time.Second, MemoryBytes: 512 * mebibyte, ChartBytes: 100 * mebibyte,
	}
}

func (l Limits) withDefaults() Limits {
	d := DefaultLimits()
	return Limits{
		Objects:     cmp.Or(l.Objects, d.Objects),
		TextBytes:   cmp.Or(l.TextBytes, d.TextBytes),
		Timeout:     cmp.Or(l.Timeout, d.Timeout),
		MemoryBytes: cmp.Or(l.MemoryBytes, d.MemoryBytes),
		ChartBytes:  cmp.Or(l.ChartBytes, d.ChartBytes),
	}
}

func (l Limits) objectsExceeded() error {
	return limitFailure("the template renders more than the limit of %d objects; split it or raise --max-objects", l.Objects)
}

func (l Limits) textExceeded() error {
	return limitFailure("the rendered text is larger than the size limit of %s; render less or raise --max-rendered-size",
		messages.Size(l.TextBytes))
}

func (l Limits) timeExceeded() error {
	return limitFailure("the render exceeded the time limit of %s; look for an endless loop or raise --render-timeout", l.Timeout)
}

func (l Limits) memoryExceeded() error {
	return limitFailure("the render exceeded the memory limit of %s; look for a value that keeps growing or raise --render-memory",
		messages.Size(l.MemoryBytes))
}

func (l Limits) chartExceeded() error {
	return limitFailure("the chart unpacks to more than the limit of %s; make it smaller or raise --max-chart-unpacked-size",
		messages.Size(l.ChartBytes))
}
