//go:build linux

package bench

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"testing"

	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/test/harness"
)

// BenchmarkLockLongest finds the longest hold of the lock, and so the longest that a program's traffic
// can wait, during each job that covers all of Selene. It takes the round in which that was least,
// because the kernel now and then stops a holder for milliseconds.
func BenchmarkLockLongest(b *testing.B) {
	f := harness.Up(b, harness.Config{File: harness.Data(b, "topologies/selene-compute-2021.topo")})
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return control.NewClient(f.Dir).Dial(ctx) }
	client := &http.Client{Transport: &http.Transport{DialContext: dial}}
	get := func(routes ...string) func() {
		return func() {
			for _, route := range routes {
				response, err := client.Get("http://softib/v1/" + route)
				if err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(route, response, err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}
	}
	// The sweep is first, because the monitor goes on polling once it has been asked.
	for _, job := range []struct {
		name string
		run  func()
	}{
		{"A manager's sweep", func() { f.Softib("sm", "sweep").Output() }},
		{"The monitor's poll", get("monitor/boards")},
		{"A scrape of the metrics", get("metrics")},
		{"The console's map and overview", get("map", "map/activity", "status", "managers")},
	} {
		b.Run(job.name, func(b *testing.B) {
			var longest, total []float64
			for range rounds() {
				holds, _ := timeHolds(b, f, job.run)
				longest, total = append(longest, 1e3*logLongest(b, holds).Seconds()), append(total, 1e3*holds.Total.Seconds())
			}
			report(b, figure{Name: job.name + ", longest hold", Unit: "ms"}, []float64{slices.Min(longest)}, nil)
			report(b, figure{Name: job.name + ", all holds", Unit: "ms"}, total, nil)
		})
	}
}
