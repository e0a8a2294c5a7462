"""What differs between git and a cluster: in one Application, across the fleet, or between two deploys."""
