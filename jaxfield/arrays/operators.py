"""Gives `FieldArray` its operators, which are functions of the modules above it."""

from jaxfield.arrays import array, elementwise, indexing, reductions, transposes, views

array.attached.update(
    {name: getattr(elementwise, name) for name in elementwise.__all__},
    matmul=reductions.matmul,
    transpose=transposes.transpose,
    swapaxes=transposes.swapaxes,
    Updates=indexing.Updates,
    View=views.View,
)
