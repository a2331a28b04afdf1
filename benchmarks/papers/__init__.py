"""The experiments of Meena et al. (2014) and Komatani et al. (2017), on our data."""
