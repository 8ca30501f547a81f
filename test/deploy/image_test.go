package deploy_test

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Alpine has no /usr/share/zoneinfo.
func TestTheBinaryBringsItsTimeZones(t *testing.T) {
	if !slices.Contains(strings.Fields(run(t, "go", "list", "-deps", "hopring/cmd/hopring")), "time/tzdata") {
		t.Error("--timezone depends on the system's files")
	}
}

func TestThePodCanWriteWhereCommandsDo(t *testing.T) {
	type mount struct {
		Name     string
		Path     string    `yaml:"mountPath"`
		EmptyDir *struct{} `yaml:"emptyDir"`
	}
	var set struct {
		Spec struct {
			Template struct {
				Spec struct {
					Volumes    []mount
					Containers []struct {
						Mounts []mount `yaml:"volumeMounts"`
					}
				}
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, "kubernetes/hopring.yaml")), &set))
	pod := set.Spec.Template.Spec
	for _, path := range []string{"/tmp", find(t, `HOPRING_DATA_DIR=(\S+)`, read(t, "../Dockerfile"))[0]} {
		if !slices.ContainsFunc(pod.Containers[0].Mounts, func(m mount) bool {
			return m.Path == path && slices.ContainsFunc(pod.Volumes, func(v mount) bool { return v.Name == m.Name && v.EmptyDir != nil })
		}) {
			t.Errorf("%s is read-only", path)
		}
	}
}
