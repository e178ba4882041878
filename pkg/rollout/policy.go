package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Policy is a parsed spec.rollout.
type Policy struct {
	// limit is 0 if there is none.
	limit   int
	percent bool
	waves   []labels.Selector
	paused  bool
}

// ParsePolicy checks what the CRD's schema cannot.
func ParsePolicy(spec *v2alpha1.RolloutSpec) (Policy, error) {
	if spec == nil {
		return Policy{}, nil
	}
	policy := Policy{paused: spec.Paused}
	var errs []error
	if spec.MaxUnavailable != nil {
		// A console form gives a number as text.
		var number string
		var err error
		number, policy.percent = strings.CutSuffix(spec.MaxUnavailable.String(), "%")
		if policy.limit, err = strconv.Atoi(number); err != nil || policy.limit < 1 {
			errs = append(errs, fmt.Errorf("maxUnavailable is %s; give a number from 1 or a percentage, or set paused: true", spec.MaxUnavailable))
		}
	}
	for i := range spec.Waves {
		selector, err := metav1.LabelSelectorAsSelector(&spec.Waves[i])
		if err != nil {
			errs = append(errs, messages.Fieldf(fmt.Sprintf("waves[%d]", i), "%w", err))
		}
		policy.waves = append(policy.waves, selector)
	}
	return policy, errors.Join(errs...)
}

// Budget returns how many instances may be unavailable at once, out of this total.
func (p Policy) Budget(instances int) int {
	switch {
	case p.limit == 0:
		return instances
	case p.percent:
		return max(instances*p.limit/100, 1)
	}
	return p.limit
}

// Wave returns the wave, from 0, of a namespace with these labels. One that matches no wave comes last.
func (p Policy) Wave(namespace map[string]string) int {
	if i := slices.IndexFunc(p.waves, func(wave labels.Selector) bool { return wave.Matches(labels.Set(namespace)) }); i >= 0 {
		return i
	}
	return len(p.waves)
}
