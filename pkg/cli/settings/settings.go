// Package settings holds the flags and names that the manager and the other commands share, so that a
// command can behave as a manager with the same flags would.
package settings

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/render"
)

const (
	// LeaseName is the name of the Lease that the leading manager holds.
	LeaseName = "template-operator"
	// WorkerCommand is the hidden command that runs a render worker.
	WorkerCommand = "render-worker"
)

// Shared holds the values of the shared flags.
type Shared struct {
	Workers       int
	RenderWorkers int
	Trusted       []string
	Limits        render.Limits
	Charts        charts.Options
}

// Bind defines the flags, and gives each field its default.
func (s *Shared) Bind(flags *pflag.FlagSet) {
	flags.IntVar(&s.Workers, "workers", 10, "instances reconciled at once")
	flags.IntVar(&s.RenderWorkers, "render-workers", 4, "most processes that render templates at once")
	flags.StringSliceVar(&s.Trusted, "trusted-namespaces", nil, "the only namespaces whose Templates and instances may use the operator's rights")

	s.Limits = render.DefaultLimits()
	flags.IntVar(&s.Limits.Objects, "max-objects", s.Limits.Objects, "most objects that one instance may render")
	flags.Var((*size)(&s.Limits.TextBytes), "max-rendered-size", "most text that one render may produce")
	flags.DurationVar(&s.Limits.Timeout, "render-timeout", s.Limits.Timeout, "longest time that one render may take")
	flags.Var((*size)(&s.Limits.MemoryBytes), "render-memory", "most memory that one render may use")
	flags.Var((*size)(&s.Limits.ChartBytes), "max-chart-unpacked-size", "largest chart, once unpacked")

	s.Charts = charts.DefaultOptions()
	flags.Var((*size)(&s.Charts.ArchiveBytes), "max-chart-size", "largest chart archive")
	flags.Var((*size)(&s.Charts.IndexBytes), "max-index-size", "largest index.yaml of a chart repository")
	flags.Var((*size)(&s.Charts.CacheBytes), "chart-cache-size", "most memory for downloaded chart archives")
	flags.DurationVar(&s.Charts.Timeout, "chart-timeout", s.Charts.Timeout, "longest time that one chart download may take")
}

// Check trims the namespaces' names, and reports every value that is out of range.
func (s *Shared) Check() error {
	for i, name := range s.Trusted {
		s.Trusted[i] = strings.TrimSpace(name)
	}
	return errors.Join(
		Positive("workers", s.Workers),
		Positive("render-workers", s.RenderWorkers),
		Positive("max-objects", s.Limits.Objects),
		Positive("render-timeout", s.Limits.Timeout),
		Positive("chart-timeout", s.Charts.Timeout),
	)
}

// NewRenderers returns a pool whose workers run this program.
func (s *Shared) NewRenderers() (*render.Pool, error) { return s.NewRenderersOf(WorkerCommand) }

// NewRenderersOf is NewRenderers for workers that run another of this program's commands.
func (s *Shared) NewRenderersOf(command string) (*render.Pool, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to start render workers: %w", err)
	}
	return render.NewPool(render.PoolOptions{Command: []string{self, command}, Workers: s.RenderWorkers, Limits: s.Limits}), nil
}

// Positive returns an error unless a flag's value is greater than 0.
func Positive[T int | time.Duration](flag string, value T) error {
	if value <= 0 {
		return fmt.Errorf("--%s must be greater than 0", flag)
	}
	return nil
}

// Size returns a flag that sets a number of bytes.
func Size(bytes *int64) pflag.Value { return (*size)(bytes) }

// size is a flag for a number of bytes, written as a Kubernetes quantity.
type size int64

func (s *size) Type() string   { return "size" }
func (s *size) String() string { return resource.NewQuantity(int64(*s), resource.BinarySI).String() }

func (s *size) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1) < 0 {
		return errors.New("expected a size such as 32Mi")
	}
	*s = size(quantity.Value())
	return nil
}
