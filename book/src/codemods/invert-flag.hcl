description = "Version 4 of the Azure provider asks whether routes propagate, not whether they do not."

# ANCHOR: rule
rule "invert" {
  inside = "resource.azurerm_route_table"
  also "value" {
    match { disable_bgp_route_propagation = _off }
    replace { disable_bgp_route_propagation = !_off }
  }
  rename_argument {
    from    = "disable_bgp_route_propagation"
    to      = "bgp_route_propagation_enabled"
    read_as = !_value
  }
}
# ANCHOR_END: rule

example "set-read-and-ignored" {
  before = <<-HCL
    resource "azurerm_route_table" "hub" {
      disable_bgp_route_propagation = true
      lifecycle { ignore_changes = [disable_bgp_route_propagation] }
    }
    output "off" { value = azurerm_route_table.hub.disable_bgp_route_propagation }
  HCL
  after  = <<-HCL
    resource "azurerm_route_table" "hub" {
      bgp_route_propagation_enabled = false
      lifecycle { ignore_changes = [bgp_route_propagation_enabled] }
    }
    output "off" { value = !azurerm_route_table.hub.bgp_route_propagation_enabled }
  HCL
}
