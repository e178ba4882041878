package framework

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// RecordRequests returns a function that lists what the manager has since asked about this namespace. It
// leaves out a Template's status, whose counts trail its instances by a second.
func (ns *Namespace) RecordRequests() func() Requests {
	ns.T.Helper()
	since := RecordAllRequests(ns.T)
	return func() Requests {
		ns.T.Helper()
		return since().Where(func(r controlplane.Request) bool {
			return r.Resource != "templates/status" && (r.Namespace == ns.Name || strings.Contains(r.Name, ns.Name))
		})
	}
}

// RecordAllRequests returns a function that lists every request that the manager has sent since.
func RecordAllRequests(t *testing.T) func() Requests {
	t.Helper()
	start := len(AllRequests(t))
	return func() Requests {
		t.Helper()
		return AllRequests(t)[start:]
	}
}

// Requests are requests that the operator sent, in order of arrival.
type Requests []controlplane.Request

// AllRequests returns every request that the operator has sent so far.
func AllRequests(t *testing.T) Requests {
	t.Helper()
	all, err := Cluster.Audit.Requests()
	require.NoError(t, err)
	return all
}

// Where returns the requests that keep accepts.
func (all Requests) Where(keep func(controlplane.Request) bool) Requests {
	var kept Requests
	for _, request := range all {
		if keep(request) {
			kept = append(kept, request)
		}
	}
	return kept
}

// Writes returns the requests that change an object, as a dry run or for real.
func (all Requests) Writes() Requests {
	return all.Where(controlplane.Request.Writes)
}

// To returns the requests for a resource, such as "secrets" or "templates/status".
func (all Requests) To(resource string) Requests {
	return all.Where(func(r controlplane.Request) bool { return r.Resource == resource })
}

// Lines describes each request, as in "patch configmaps/web" or "patch configmaps/web (dry run)".
func (all Requests) Lines() []string {
	var lines []string
	for _, request := range all {
		line := fmt.Sprintf("%s %s/%s", request.Verb, request.Resource, request.Name)
		if request.Query.Has("dryRun") {
			line += " (dry run)"
		}
		lines = append(lines, line)
	}
	return lines
}
