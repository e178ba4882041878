package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
)

// versions makes random valid specs, as insides of flow maps. No two of one kind differ in an immutable field.
type versions struct{ *rand.Rand }

func (v versions) oneOf(choices ...string) string { return choices[v.IntN(len(choices))] }

func fields(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// list returns a field with those of the items that are not "", in random order, or "" if there are none.
func (v versions) list(field string, items ...string) string {
	v.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	if joined := fields(items...); joined != "" {
		return field + ": [" + joined + "]"
	}
	return ""
}

func (v versions) container(name string) string {
	variable := func(name string) string {
		return v.oneOf("", "{name: "+name+", value: "+v.oneOf("one", "two")+"}", "{name: "+name+", valueFrom: "+
			v.oneOf("{fieldRef: {fieldPath: metadata.name}}", "{secretKeyRef: {name: s, key: k}}", "{configMapKeyRef: {name: c, key: k}}")+"}")
	}
	return "{" + fields("name: "+name, "image: "+v.oneOf("'web:1'", "'web:2'"),
		v.oneOf("", "args: [a]", "args: [b, a]"),
		v.list("env", variable("A"), variable("B"), variable("C")),
		v.list("ports", v.oneOf("", "{name: "+name+", containerPort: 80}", "{name: "+name+", containerPort: 81}", "{name: "+name+", containerPort: 80, protocol: UDP}")),
		v.list("volumeMounts", v.oneOf("", "{name: data, mountPath: /a}", "{name: data, mountPath: /b, subPath: x}", "{name: data, mountPath: /b, subPathExpr: x}")),
		v.oneOf("", "livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 3}", "livenessProbe: {exec: {command: [ok]}}"),
		v.oneOf("", "resources: {}", "resources: {limits: {cpu: 1}}", "resources: {requests: {cpu: 2000m}}", "resources: {requests: {cpu: 2}, limits: {cpu: 3}}"),
	) + "}"
}

func (v versions) podTemplate(more string) string {
	return "template: {metadata: {labels: {app: web}}, spec: {" + fields(more,
		v.list("containers", v.container("web"), v.oneOf("", v.container("side"))),
		"volumes: [{name: data"+v.oneOf("", ", emptyDir: {}", ", configMap: {name: c}", ", secret: {secretName: s}", ", hostPath: {path: /data}")+"}]",
		v.oneOf("", "serviceAccountName: one", "serviceAccountName: two", "serviceAccount: one", "serviceAccount: two"),
		v.oneOf("", "nodeSelector: {disk: ssd}", "tolerations: [{operator: Exists}]"),
		v.oneOf("", "securityContext: {seccompProfile: {type: RuntimeDefault}}", "securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}"),
	) + "}}"
}

func (v versions) spec(kind string) string {
	const selector = "selector: {matchLabels: {app: web}}"
	switch kind {
	case "Deployment":
		return fields(selector, v.podTemplate(""), v.oneOf("", "replicas: 2"),
			v.oneOf("", "strategy: {type: Recreate}", "strategy: {type: RollingUpdate}", "strategy: {rollingUpdate: {maxSurge: 2}}"))
	case "StatefulSet", "DaemonSet":
		return fields(selector, v.podTemplate(""), v.oneOf("", "updateStrategy: {type: OnDelete}", "minReadySeconds: 2"))
	case "CronJob":
		return fields("schedule: "+v.oneOf("'@daily'", "'@hourly'"), "jobTemplate: {spec: {"+v.podTemplate("restartPolicy: "+v.oneOf("Never", "OnFailure"))+"}}")
	}
	return fields("selector: {app: "+v.oneOf("one", "two")+"}",
		v.oneOf("ports: [{port: 80}]", "ports: [{port: 81, targetPort: web}]",
			v.list("ports", "{name: a, port: "+v.oneOf("80", "81")+"}", v.oneOf("", "{name: b, port: 82}", "{name: b, port: 80, protocol: UDP}"))),
		v.oneOf("", "type: ClusterIP", "type: NodePort", "type: NodePort, externalTrafficPolicy: Local", "type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]"),
		v.oneOf("", "sessionAffinity: None", "sessionAffinity: ClientIP"))
}

// versionPair is two versions of one object.
type versionPair struct {
	framework.Object
	a, b string
}

func (p versionPair) manifest(spec string) string {
	return framework.Manifest(p.Kind, "name: "+p.Name, "spec: {"+spec+"}")
}

func (p versionPair) parse(spec string) *unstructured.Unstructured {
	u := p.Stub()
	require.NoError(p.NS.T, yaml.Unmarshal([]byte(p.manifest(spec)), u))
	u.SetNamespace(p.NS.Name)
	return u
}

// awaitB waits until the live object has, in every field that B renders, what a fresh B would. With exact, it must also
// have no list item beyond those.
func (p versionPair) awaitB(exact bool) {
	rendered, fresh := p.parse(p.b), p.parse(p.b)
	fresh.SetName("fresh")
	require.NoError(p.NS.T, framework.Cluster.Client.Create(p.NS.T.Context(), fresh, client.DryRunAll))
	want := renderedPart(rendered.Object["spec"], fresh.Object["spec"], exact)
	framework.Eventually(p.NS.T, func() error {
		live := p.Get()
		if got := renderedPart(rendered.Object["spec"], live.Object["spec"], exact); !assert.ObjectsAreEqual(want, got) {
			return fmt.Errorf("%s\nA: %s\nB: %s\nwant %v\n got %v\nthe instance: %s", p.Object, p.a, p.b, want, got, p.NS.Instance("app").Field(".status.conditions"))
		}
		return nil
	})
}

// renderedPart cuts a value down to the fields that another sets. It keeps the live order of a list, whose items it knows
// by their names.
func renderedPart(rendered, live any, exact bool) any {
	switch rendered := rendered.(type) {
	case map[string]any:
		had, _ := live.(map[string]any)
		part := map[string]any{}
		for key, value := range rendered {
			part[key] = renderedPart(value, had[key], exact)
		}
		// These are where what a version does not render could linger.
		for _, key := range []string{"serviceAccountName", "env", "ports", "volumeMounts", "livenessProbe"} {
			if _, set := rendered[key]; exact && !set {
				part[key] = had[key]
			}
		}
		return part
	case []any:
		had, _ := live.([]any)
		var part []any
		for _, item := range had {
			fields, isMap := item.(map[string]any)
			twin := slices.IndexFunc(rendered, func(other any) bool {
				wanted, _ := other.(map[string]any)
				return isMap && (wanted["name"] == fields["name"] || (wanted["name"] == nil && wanted["port"] == fields["port"] && fields["protocol"] == "TCP"))
			})
			if twin >= 0 {
				part = append(part, renderedPart(rendered[twin], item, exact))
			} else if exact || !isMap {
				part = append(part, item)
			}
		}
		return part
	}
	return live
}

func TestAnyVersionOfAnObjectBecomesAnyOther(t *testing.T) {
	t.Parallel()
	const pairsPerKind = 4
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ns, random := framework.Parallel(t), versions{rand.New(rand.NewPCG(seed, 0))}
			var pairs []versionPair
			var first, second string
			for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Service"} {
				for i := range pairsPerKind {
					p := versionPair{ns.Object(kind, fmt.Sprint("web-", i)), random.spec(kind), random.spec(kind)}
					pairs, first, second = append(pairs, p), first+p.manifest(p.a), second+p.manifest(p.b)
				}
			}
			app := ns.Deploy(framework.Revert, first)
			deletions := ns.RecordRequests()

			ns.Publish(framework.Revert, second)
			app.Ready()
			for _, p := range pairs {
				p.awaitB(true)
				require.NoError(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
					edited := p.Get()
					edited.Object["spec"] = p.parse(p.a).Object["spec"]
					return framework.Cluster.Client.Update(t.Context(), edited, client.FieldOwner("kubectl-edit"))
				}))
			}
			for _, p := range pairs {
				p.awaitB(false)
			}
			app.Reaches(synced)
			app.Ready()
			assert.NotContains(t, strings.Join(deletions().Lines(), "\n"), "delete ")
		})
	}
}
