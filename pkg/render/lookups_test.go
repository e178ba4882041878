package render_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

const ownSecret = `(lookup "v1" "Secret" .Release.Namespace "db")`

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func secretJSON(password string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"generation": 1000000}, "data": {"password": %q}}`, inBase64(password))
}

func answering(text string, err error) func(context.Context, render.Query) ([]byte, error) {
	return func(context.Context, render.Query) ([]byte, error) { return []byte(text), err }
}

func TestLookupAsksTheManagerOnceForEachQuery(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, thing(`{{ `+ownSecret+`.data.password | b64dec }} {{ `+ownSecret+`.metadata.generation }}`+
			` {{ (lookup "v1" "Node" "" "").items | len }} {{ lookup "v1" "Pod" "a" "none" | len }} {{ lookup "x/v1" "X" "" "" | len }}`))
		var asked []render.Query
		req.Lookup = func(_ context.Context, q render.Query) ([]byte, error) {
			asked = append(asked, q)
			return []byte(map[string]string{"Secret": secretJSON("hunter2"), "Node": `{"items": [{}, {}]}`}[q.Kind]), nil
		}
		assert.Equal(t, "hunter2 1000000 2 0 0", outOf(t, pool.mustRender("a", req)))
		assert.Equal(t, []render.Query{
			{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: "db"}, {APIVersion: "v1", Kind: "Node"},
			{APIVersion: "v1", Kind: "Pod", Namespace: "a", Name: "none"}, {APIVersion: "x/v1", Kind: "X"},
		}, asked)
	})
}

func TestLookupFindsNothingInADryRunOrWithoutAFunction(t *testing.T) {
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, thing(`{{ len `+ownSecret+` }}`))
		assert.Equal(t, int64(0), outOf(t, mustRun(t, req)))
		req.Mode, req.Lookup = render.DryRun, answering(secretJSON("hunter2"), nil)
		result := mustRun(t, req)
		assert.Equal(t, int64(0), outOf(t, result))
		assert.Nil(t, result.Generated)
	})
}

func TestTheCacheNeverAnswersForALookup(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, thing(`{{ `+ownSecret+`.data.password | b64dec }}`))
		for cause, transient := range map[error]bool{errors.New("forbidden"): false, render.Transient(errors.New("HTTP 503")): true} {
			req.Lookup = answering("", cause)
			_, err := pool.Start("a", req).Result()
			assert.ErrorContains(t, err, cause.Error())
			assert.Equal(t, transient, render.IsTransient(err))
		}
		req.Lookup = answering(secretJSON("first"), nil)
		job := pool.Start("a", req)
		<-job.Done()
		assert.Same(t, job, pool.Start("a", req), "a caller that was enqueued gets the outcome")

		req.Lookup = answering(secretJSON("second"), nil)
		second := pool.mustRender("a", req)
		assert.Equal(t, "second", outOf(t, second))
		req.Generated = second.Generated
		assert.Same(t, second, pool.mustRender("a", req), "a replay needs no render")
	})
}

func TestASlowLookupIsNotTheChartsFault(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{Timeout: 3 * time.Second}})
	req := chartRequest(t, false, thing(`{{ len `+ownSecret+` }}`))
	req.Lookup = func(ctx context.Context, _ render.Query) ([]byte, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	_, err := pool.Start("a", req).Result()
	assert.True(t, render.IsTransient(err), err)
}

func TestLookupsAreCounted(t *testing.T) {
	err := errorOf(chartRequest(t, false, thing(`{{ range 2000 }}{{ $_ := lookup "v1" "Pod" "" (toString .) }}{{ end }}`)))
	assert.ErrorContains(t, err, "limit of 1000 different lookups")
}

func TestWhatLookupReadsFromSecretsIsMasked(t *testing.T) {
	const value = ownSecret + ".data.password"
	for reason, action := range map[string]string{
		"base64":        `{{ fail (print "bad " ` + value + `) }}`,
		"plain":         `{{ fail (print "bad " (b64dec ` + value + `)) }}`,
		"a whole list":  `{{ fail (print "bad " (lookup "v1" "Secret" "team" "")) }}`,
		"given to tpl":  `{{ tpl (print "bad {{ " (b64dec ` + value + `)) . }}`,
		"in our parser": "1\n---\n{apiVersion: v1, kind: bad, metadata: {name: {{ b64dec " + value + " }}, labels: 1}}",
	} {
		t.Run(reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				req := chartRequest(t, v4, thing(action))
				req.Lookup = func(_ context.Context, q render.Query) ([]byte, error) {
					if q.Name == "" {
						return []byte(`{"items": [` + secretJSON("hunter22") + `]}`), nil
					}
					return []byte(secretJSON("hunter22")), nil
				}
				err := errorOf(req)
				require.ErrorContains(t, err, "[redacted]")
				assert.Contains(t, err.Error(), "app/templates/thing.yaml")
				assert.NotRegexp(t, "hunter|"+inBase64("hunter"), err.Error())
			})
		})
	}
}
