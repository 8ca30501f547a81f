package edge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/edge/internal/cluster"
	"hopring/internal/role"
	"hopring/internal/wire"
)

// regionalStore is the role of a store that can span regions.
type regionalStore interface {
	// Region is the one that the store is used from. It may be empty until the store has connected.
	Region() string
	// CheckRegions refuses a node with the wrong mode, or the wrong names or order.
	CheckRegions(ctx context.Context, names []string) error
}

// readRegions needs no answer from the store, as a node may start without one.
func (n *Node) readRegions() (err error) {
	c := &n.cluster
	if c.regions, err = cluster.ParseRegions(n.cfg.Cluster.Regions, n.cfg.Cluster.Listen); err != nil || c.regions == nil {
		return err
	}
	s, ok := role.Of[regionalStore](n.cfg.Store)
	if !ok {
		return errors.New("--regions needs --cassandra, with a datacenter for each region")
	}
	names := cluster.Names(c.regions)
	if c.region = s.Region(); c.region == "" && len(names) == 1 {
		c.region = names[0]
	}
	if !slices.Contains(names, c.region) {
		return fmt.Errorf("--cassandra-dc must name this node's region, which is one of those in --regions: %s", strings.Join(names, ", "))
	}
	return nil
}

func (n *Node) checkRegions(ctx context.Context) error {
	if s, ok := role.Of[regionalStore](n.cfg.Store); ok {
		return s.CheckRegions(ctx, cluster.Names(n.cluster.regions))
	}
	return nil
}

// collectRegions calls its label name, as Prometheus's targets often have one called region.
func (n *Node) collectRegions(out chan<- prometheus.Metric) {
	counter, gauge := emitters(out)
	s := n.core.Stats()
	counter("wide_reads_total", "Reads for redirects that went to other regions.", float64(s.WideReads))
	counter("unconfirmed_redirects_total", "Visits to edited links answered while the region was cut off.", float64(s.Unconfirmed))
	gauge("region_info", "This node's region.", 1, "name", n.cluster.region)
	for _, r := range n.cluster.Regions() {
		gauge("region_up", "Whether a region keeps up with the journal.", oneIf(r.State == wire.RegionUp), "name", r.Name)
		gauge("region_reachable", "Whether a region answers.", oneIf(r.State != wire.RegionUnreachable), "name", r.Name)
		gauge("region_appending", "Whether a region appends to the journal.", oneIf(r.Appender != ""), "name", r.Name)
		gauge("region_active_nodes", "A region's active, answering members.", float64(r.Active), "name", r.Name)
		gauge("region_differing_settings", "Shared settings in which a region differs.", float64(len(r.DifferingSettings)), "name", r.Name)
		if r.State != wire.RegionUnreachable {
			gauge("region_journal_lag_seconds", "The highest lag among a region's members.", r.JournalLag, "name", r.Name)
			gauge("region_round_trip_seconds", "Time that a region took to answer.", r.RoundTrip, "name", r.Name)
		}
	}
}
