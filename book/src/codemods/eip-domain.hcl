# ANCHOR: rule
description = "aws_eip takes domain instead of vpc."

rule "vpc-true" {
  inside = "resource.aws_eip"
  match { vpc = true }
  replace { domain = "vpc" }
}
# ANCHOR_END: rule

# ANCHOR: example
example "plain" {
  before = <<-HCL
    resource "aws_eip" "nat" {
      vpc = true # for the gateway
    }
  HCL
  after  = <<-HCL
    resource "aws_eip" "nat" {
      domain = "vpc" # for the gateway
    }
  HCL
}
# ANCHOR_END: example

# ANCHOR: require
require {
  condition     = provider_at_least("aws", "5.0")
  error_message = "domain can be set only from version 5.0 of the AWS provider"
  code          = "old-version"
}

example "pinned" {
  before  = <<-HCL
    terraform {
      required_providers {
        aws = { source = "hashicorp/aws", version = "~> 4.0" }
      }
    }

    resource "aws_eip" "nat" {
      vpc = true
    }
  HCL
  reports = ["version 5.0"]
}
# ANCHOR_END: require

# ANCHOR: still-read
example "still-read" {
  before  = <<-HCL
    resource "aws_eip" "nat" {
      vpc = true
    }

    output "in_vpc" {
      value = aws_eip.nat.vpc
    }
  HCL
  reports = ["still read"]
}
# ANCHOR_END: still-read
